//! Field names: finding the ones that are read, and declaring the ones that are made.

use proc_macro2::{Delimiter, Ident, TokenTree};

use super::stream::{Column, Stream};
use super::Checker;
use crate::parse::tokens::{as_group, as_name, inside, is_punct, is_word, visible};
use crate::pipeline::{FieldId, Use};
use crate::report::Mistake;
use crate::suggest::{list, name_of, nearest};
use crate::syntax::{Argument, Code, Pattern};

/// The widest tuple that the runtime takes as a key, an order or an aggregator's input.
pub const WIDEST_TUPLE: usize = 12;

impl Checker<'_> {
    /// The field called `written`. If there is none, that is reported and the likeliest one stands in.
    pub(super) fn field(&mut self, stream: &Stream, written: &Ident, is_parameter: bool) -> Use {
        let name = name_of(written);
        // rustc suggests an underscore for a parameter that is not used.
        let unused = name.strip_prefix('_').filter(|_| is_parameter);
        if let Some(column) = stream.column(&name).or_else(|| stream.column(unused?)) {
            return column.used_as(written.clone());
        }
        if !stream.is_open {
            let names = stream.names();
            let removed = stream.removed.iter().rfind(|removed| removed.name == name);
            let meant = nearest(&name, &names).filter(|_| removed.is_none());
            let mut message = format!("no field `{name}` here");
            if let Some(removed) = removed {
                message +=
                    &format!(": `{}` on line {} removed it", removed.by, removed.by.span().start().line);
            } else if let Some(meant) = meant {
                message += &format!("; did you mean `{}`?", stream.columns[meant].name);
            }
            message += &format!("\nthe fields here: {}", list(&names));
            if removed.is_none() && meant.is_none() {
                message += match is_parameter {
                    true => "\nparameters name fields; a variable of your own is just used in the body",
                    false => "\nto use a variable of your own here, make it a field first: `.with(name = || variable)`",
                };
            }
            self.report.error(written.span(), message);
            if let Some(meant) = meant {
                return stream.columns[meant].used_as(written.clone());
            }
        }
        let id = self.new_field(written);
        self.pipeline.unknown_fields.push(id);
        Use { id, declared: written.clone(), written: written.clone() }
    }

    /// A field that stands alone, as in `group_by(word)`.
    pub(super) fn bare_field(&mut self, stream: &Stream, code: &Code) -> Result<Use, Mistake> {
        let tokens = visible(&code.tokens);
        let message = match &tokens[..] {
            [only] if as_name(only).is_some() => return Ok(self.field(stream, &as_name(only).expect("a name"), false)),
            [TokenTree::Literal(text)] if text.to_string().starts_with('"') => {
                format!("a field's name has no quotes: write `{}`", text.to_string().trim_matches('"'))
            }
            _ => format!(
                "expected a field's name\nthe fields here: {}\nto use a computed value, make it a field first with `with`",
                list(&stream.names())
            ),
        };
        Err(Mistake::new(code.at, message))
    }

    /// Fields that stand alone, each at most once.
    pub(super) fn field_list(
        &mut self,
        stream: &Stream,
        arguments: &[Argument],
    ) -> Result<Vec<Use>, Mistake> {
        let mut fields = Vec::new();
        for argument in arguments {
            if let Some((_, at)) = &argument.outputs {
                return Err(Mistake::new(
                    *at,
                    "only existing fields can stand here; make a new one first with `with`",
                ));
            }
            fields.push(self.bare_field(stream, &argument.value)?);
        }
        self.refuse_duplicates(fields.iter().map(|field| &field.written));
        limit_width(&fields)?;
        Ok(fields)
    }

    pub(super) fn refuse_duplicates<'n>(&mut self, names: impl IntoIterator<Item = &'n Ident>) {
        let mut seen = std::collections::BTreeSet::new();
        for name in names.into_iter().filter(|name| !seen.insert(name_of(name))) {
            self.report
                .error(name.span(), format!("the field `{name}` is named twice; rename or remove one"));
        }
    }

    pub(super) fn new_field(&mut self, name: &Ident) -> FieldId {
        self.pipeline.fields.push(name.clone());
        self.pipeline.fields.len() - 1
    }

    /// Makes the fields that `pattern` names, and adds them to `made`.
    pub(super) fn declare(&mut self, pattern: Pattern<Ident>, made: &mut Vec<Column>) -> Pattern<FieldId> {
        pattern.map(&mut |name| self.declare_one(name, made))
    }

    pub(super) fn declare_one(&mut self, name: Ident, made: &mut Vec<Column>) -> FieldId {
        let id = self.new_field(&name);
        match made.iter().find(|other| name_of(&other.name) == name_of(&name)) {
            Some(first) => self.refuse_duplicates([&first.name, &name]),
            None => made.push(Column { name, id }),
        }
        id
    }
}

pub fn limit_width(fields: &[Use]) -> Result<(), Mistake> {
    let message =
        format!("at most {WIDEST_TUPLE} fields can stand here; gather some in a tuple first, with `with`");
    fields.get(WIDEST_TUPLE).map_or(Ok(()), |field| Err(Mistake::new(field.written.span(), message)))
}

/// Answers Storm's `new Fields("a", "b")`, wherever it is an argument.
pub fn refuse_storm_fields(arguments: &[Argument], form: &str) -> Result<(), Mistake> {
    for Argument { value, .. } in arguments {
        let names = match &value.tokens[..] {
            [new, fields, names] if is_word(new, "new") && is_word(fields, "Fields") => names,
            [fields, _, _, new, names] if is_word(fields, "Fields") && is_word(new, "new") => names,
            [new, TokenTree::Ident(class), ..] if is_word(new, "new") => {
                return Err(Mistake::new(
                    new.span(),
                    format!("there is no `new {class}` in Rust\nwrite it as `.{form}`"),
                ));
            }
            _ => continue,
        };
        let names = as_group(names, Delimiter::Parenthesis).map(inside).unwrap_or_default();
        let names: Vec<_> = names
            .iter()
            .filter(|token| !is_punct(token, ','))
            .map(|name| name.to_string().replace('"', ""))
            .collect();
        let message = format!(
            "fields are bare names here, with no `Fields` and no quotes: `{}`\nwrite it as `.{form}`",
            names.join(", ")
        );
        return Err(Mistake::new(value.at, message));
    }
    Ok(())
}
