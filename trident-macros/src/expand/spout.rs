//! The head of a spout's stage: what it tells its sources, and the fields of each record.

use proc_macro2::{Span, TokenStream};

use super::head::each_row;
use super::names;
use super::row::stop;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{FieldId, NodeId, SetupId};
use crate::plan::Branches;
use crate::suggest::name_of;
use crate::syntax::Schema;

impl Printer<'_> {
    pub(super) fn spout(
        &self,
        captures: Span,
        node: NodeId,
        source: SetupId,
        schema: &Schema<FieldId>,
        bad_records: Option<[FieldId; 2]>,
        branches: &Branches,
    ) -> (TokenStream, TokenStream) {
        let (sources, births, then) =
            (names::setup(source), self.spout_births(schema), self.branches(&branches.main));
        let fields = match schema {
            Schema::Typed { fields, .. } => fields.iter().map(|(id, _)| *id).collect(),
            Schema::Struct(pattern) => pattern.fields().into_iter().copied().collect::<Vec<_>>(),
        };
        let (is_struct, op) = (matches!(schema, Schema::Struct(_)), self.pipeline.nodes[node].op);
        let names = fields.iter().map(|&id| name_of(&self.pipeline.fields[id]));
        let is_read = fields.iter().map(|id| self.plan.live[node].contains(id));
        let declared = code!(&__trident::Schema { is_struct: #is_struct, names: &[#(#names),*], is_read: &[#(#is_read),*] });
        let (kinds, views): (Vec<_>, Vec<_>) =
            fields.into_iter().map(|id| (names::kind(id), names::field(id))).unzip();
        let weigh = code!(|__row| { #births 0 #(+ __trident::weight(#kinds, #views))* });
        let bad = match bad_records {
            Some([raw, error]) => {
                self.aside(node, &[(raw, code!(__bad.raw)), (error, code!(__bad.error))], branches)
            }
            None => {
                let stop = stop(op);
                code!(let __error = __bad.error; #stop;)
            }
        };
        // rustc names `record` if a field that borrows from it leaves the stage.
        let body = code!(match record { __trident::Ok(__row) => { #births #then } __trident::Err(__bad) => { #bad } });
        (
            code!(__trident::Intake::new(__place, #sources, #declared, #weigh)),
            each_row(captures, &code!(captures => record, __near), &body),
        )
    }

    /// Makes a spout's fields from `__row`.
    fn spout_births(&self, schema: &Schema<FieldId>) -> TokenStream {
        let (fields, at) = match schema {
            Schema::Struct(pattern) => return self.births(pattern, &code!(__row)),
            Schema::Typed { fields, at } => (fields, *at),
        };
        let views: Vec<_> = fields.iter().map(|(id, _)| names::field(*id)).collect();
        let destructured = match &views[..] {
            [only] => code!(let #only = __row;),
            _ => {
                let (holes, row) = (views.iter().map(|_| code!(_)), as_if_written(at, &code!(__row)));
                let tuple = spans::check(at, "tuple", &code!(__trident::PhantomData::<(#(#holes,)*)>, #row));
                code!(at => let (#(#views,)*) = #tuple;)
            }
        };
        let born = fields.iter().map(|(id, declared)| {
            let (field, kind) = (names::field(*id), names::kind(*id));
            let given = as_if_written(declared.at, &field);
            let fit = spans::check(declared.at, "fit", &code!(__trident::PhantomData::<#declared>, #kind, #given));
            let links = self.links(*id);
            code!(declared.at.first =>
                let #kind = __trident::declared(|__value: &#declared| __value.__trident_probe().peel().kind());
                let #field = #fit;
                #links
            )
        });
        code!(#destructured #(#born)*)
    }
}
