//! The heads whose rows stay in their task: `state_query`, and `async` closures.

use proc_macro2::{Span, TokenStream};

use super::fields::{binding, kinds};
use super::head::each_row;
use super::names;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{FieldId, NodeId, OnError, Row, SetupId, Use};
use crate::plan::{Branches, Shape};
use crate::syntax::Pattern;

impl Printer<'_> {
    /// `keys` is `None` for `Entries()`.
    pub(super) fn query(
        &self,
        captures: Span,
        node: NodeId,
        (source, keys, outputs): (SetupId, Option<&[Use]>, &Pattern<FieldId>),
        then: &TokenStream,
    ) -> (TokenStream, TokenStream) {
        let (shape, at, name) = (&self.plan.edges[node][0], self.setup_extent(source), names::setup(source));
        let (kind, row) = (kinds(shape), binding(shape, names::field));
        let (new, births) = match keys {
            None => {
                (code!(__trident::Entries::new(__place, #kind, #name)), self.births(outputs, &code!(__found)))
            }
            Some(keys) => {
                let (key, setup) = (kinds(&Shape::keys(keys)), code!(__trident::type_of(&#name)));
                let setup = as_if_written(at, &setup);
                let types = spans::check(at, "table", &code!(#key, #setup));
                // Where the names take the value apart, each part is an `Option`.
                let whole = self.pattern(outputs);
                let births = outputs.fields().into_iter().map(|&id| {
                    let part = names::field(id);
                    self.births(&Pattern::Field(id), &code!(&__found.as_ref().map(|#whole| #part)))
                });
                (
                    code!({ let __types = #types; __trident::Query::new(__place, #kind, #name, __types) }),
                    births.collect(),
                )
            }
        };
        (new, each_row(captures, &code!(#row, __found, __near), &code!(#births #then)))
    }

    pub(super) fn awaiting(
        &self,
        captures: Span,
        node: NodeId,
        (step, concurrency): (&Row, Option<SetupId>),
        branches: &Branches,
    ) -> (TokenStream, TokenStream) {
        let shape = &self.plan.edges[node][0];
        let (kind, row) = (kinds(shape), binding(shape, names::field));
        let concurrency = concurrency.map(names::setup).map_or_else(|| code!(1), |name| code!(#name));
        let stops = !matches!(step.on_error, OnError::Split(_));
        let call = step.closure().map(|closure| closure.evaluate_async(step.on_error));
        let emit = each_row(captures, &code!(#row, __awaited, __near), &self.row(node, step, branches));
        (
            code!(__trident::Await::new(__place, #kind, #concurrency, #stops)),
            code!(captures => async |#row| #call, #emit),
        )
    }
}
