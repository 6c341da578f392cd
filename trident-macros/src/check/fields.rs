//! Field names: finding the ones that are read, and declaring the ones that are made.

use proc_macro2::{Delimiter, Ident, TokenTree};
use quote::ToTokens;
use strsim::osa_distance;

use super::stream::{Column, Stream};
use super::Checker;
use crate::parse::tokens::{as_group, as_name, inside, is_punct, is_word, visible};
use crate::pipeline::{FieldId, NodeKind, Use};
use crate::report::Mistake;
use crate::suggest::{list, name_of, nearest};
use crate::syntax::{Argument, Code, Pattern};

/// The widest tuple that the runtime takes as a key, an order or an aggregator's input.
pub const WIDEST_TUPLE: usize = 12;

impl Checker<'_> {
    /// The field called `written`. If there is none, that is reported and the likeliest one stands in.
    /// `body` is that of the closure whose parameter it is.
    pub(super) fn field(&mut self, stream: &Stream, written: &Ident, body: Option<&Code>) -> Use {
        let (name, is_parameter) = (name_of(written), body.is_some());
        // rustc suggests an underscore for a parameter that is not used.
        let unused = name.strip_prefix('_').filter(|_| is_parameter);
        if let Some(column) = stream.column(&name).or_else(|| stream.column(unused?)) {
            let field = column.used_as(written.clone());
            self.mention(field.clone());
            return field;
        }
        let offered = stream.columns.iter().map(|column| column.name.clone()).collect();
        self.pipeline.unfinished.push((written.clone(), offered));
        if !stream.is_open {
            let names = stream.names();
            let removed = stream.removed.iter().rfind(|removed| removed.name == name);
            let guesses = likeliest(&name, &names, body);
            let meant = guesses.first().copied().filter(|_| removed.is_none());
            let mut message = format!("no field `{name}` here");
            if let Some(removed) = removed {
                message +=
                    &format!(": `{}` on line {} removed it", removed.by, removed.by.span().start().line);
            } else if meant.is_some() {
                let guesses: Vec<_> =
                    guesses.iter().map(|&index| format!("`{}`", stream.columns[index].name)).collect();
                message += &format!("; did you mean {}?", guesses.join(" or "));
            }
            message += &format!("\nthe fields here: {}", list(&names));
            if removed.is_none() && meant.is_none() {
                message += match is_parameter {
                    true if matches!(&*name, "ctx" | "context") => "\nfor the task's context, put `#[context]` before the name",
                    true => "\nparameters name fields; a variable of your own is just used in the body",
                    false => "\nto use a variable of your own here, make it a field first: `.with(name = || variable)`",
                };
            }
            if let Some(meant) = meant {
                self.report.misspelt(written, &stream.columns[meant].name, message);
                return stream.columns[meant].used_as(written.clone());
            }
            self.report.error(written.span(), message);
        }
        let id = self.new_field(written);
        self.pipeline.unknown_fields.push(id);
        Use { id, declared: written.clone(), written: written.clone() }
    }

    /// Notes a use of a field for the editor, which finds it where the field is born.
    pub(super) fn mention(&mut self, mut field: Use) {
        for node in self.pipeline.nodes.iter().rev() {
            if let NodeKind::Merge(fields) = &node.kind {
                field.id = fields.iter().find(|ids| ids[2] == field.id).map_or(field.id, |ids| ids[0]);
            } else if let NodeKind::Join(join) = &node.kind {
                let joined = join.fields.iter().find(|joined| joined.id == field.id);
                field.id = joined.and_then(|joined| joined.from[0].or(joined.from[1])).unwrap_or(field.id);
            }
        }
        self.pipeline.mentions.push(field);
    }

    /// A field that stands alone, as in `group_by(word)`.
    pub(super) fn bare_field(&mut self, stream: &Stream, code: &Code) -> Result<Use, Mistake> {
        let tokens = visible(&code.tokens);
        let message = match &tokens[..] {
            [only] if as_name(only).is_some() => return Ok(self.field(stream, &as_name(only).expect("a name"), None)),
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

/// The nearest of `names`, and those that are just as near, as short names often are. Of these, any that the
/// closure's body uses hide the rest.
fn likeliest(typed: &str, names: &[String], body: Option<&Code>) -> Vec<usize> {
    let Some(first) = nearest(typed, names) else { return Vec::new() };
    let distance = |index: usize| osa_distance(&typed.to_lowercase(), &names[index].to_lowercase());
    let is_as_near = |&index: &usize| index == first || distance(first) == 1 && distance(index) == 1;
    let tied: Vec<_> = (0..names.len()).filter(is_as_near).collect();
    let body = body.map(|body| body.to_token_stream().to_string()).unwrap_or_default();
    let words: Vec<_> = body.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    let used: Vec<_> = tied.iter().copied().filter(|&index| words.contains(&&*names[index])).collect();
    if used.is_empty() {
        tied
    } else {
        used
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
