//! Code for a join: the keys that its sides send, the check that they agree, and the fields of its pairs.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;

use super::fields::{binding, kinds, read, tuple, views};
use super::head::each_row;
use super::names;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{Join, Joined, NodeId, Pairing, Scope};
use crate::plan::Shape;

/// A side's rows, as the plan lays them out.
fn parts(shape: &Shape) -> [&Shape; 3] {
    match shape {
        Shape::Tuple(parts) => [&parts[0], &parts[1], &parts[2]],
        _ => unreachable!("a side is its keys, its moment and its fields"),
    }
}

impl Printer<'_> {
    /// The kinds and the views of one side's row. Its key is `None` if any of its fields is.
    pub(super) fn side_row(
        &self,
        node: NodeId,
        join: &Join,
        side: usize,
        shape: &Shape,
    ) -> (TokenStream, TokenStream) {
        let [_, moment, fields] = parts(shape);
        let checked = |key: &[_; 2]| self.checked_kinds(node, &Shape::Key(Clone::clone(&key[side])));
        let key_kinds =
            tuple(join.keys.iter().map(checked).map(|kind| code!(__trident::required(#kind))).collect());
        let key_views = join.keys.iter().map(|key| (checked(key), read(&key[side])));
        let key_views =
            tuple(key_views.map(|(kind, view)| code!(__trident::present(#kind, #view)?)).collect());
        let (kinds, views) =
            ([moment, fields].map(|it| self.checked_kinds(node, it)), [moment, fields].map(views));
        // For a key of one field, `Some(…?)` would set off clippy in the user's crate.
        let key = code!(__trident::call(|| { let __key = #key_views; __trident::Some(__key) }));
        (code!((__trident::maybe(#key_kinds), #(#kinds),*)), code!((#key, #(#views),*)))
    }

    /// What shows that both sides agree: one name for each key, and one for the time.
    pub(super) fn join_agreements(&self, node: NodeId, join: &Join) -> Vec<Ident> {
        (0..join.keys.len() + usize::from(join.timed.is_some()))
            .map(|index| names::agreed_in(node, index))
            .collect()
    }

    /// Binds the kinds of both sides' fields, of the fields that the join makes, and `__kinds` for its head.
    pub(super) fn join_kinds(&self, node: NodeId, join: &Join) -> TokenStream {
        let edges = &self.plan.edges[node];
        let sides = [0, 1].map(|side| {
            let ([_, moment, fields], port) = (parts(&edges[side]), names::port(node, side));
            let (moment, fields) = (binding(moment, names::kind), binding(fields, names::kind));
            let keys = tuple(
                (0..join.keys.len()).map(|index| names::key(side, index).into_token_stream()).collect(),
            );
            code!(let (__keys, #moment, #fields) = #port.kind(); let #keys = __trident::required(__keys);)
        });
        let agreed = self.join_agreements(node, join);
        let keys = join.keys.iter().zip(&agreed).enumerate().map(|(index, ([_, right], agreed))| {
            let (left, at) = (names::key(0, index), right.written.span());
            let right = as_if_written(at, &names::key(1, index));
            let same = spans::check(at, "same_key", &code!(#left, #right));
            code!(let (#left, #agreed) = #same;)
        });
        let moment = join.timed.map_or_else(
            || code!(let __moment = ();),
            |(times, ..)| {
                let (at, agreed) = (self.pipeline.sites[self.pipeline.nodes[node].op].span, agreed.last());
                let (left, right) = (names::kind(times[0]), as_if_written(at, &names::kind(times[1])));
                let same = spans::check(at, "same_time", &code!(#left, #right));
                code!(let (__moment, #agreed) = #same;)
            },
        );
        let made = self.carried(node, join).map(|Joined { id, from }| {
            let kind = match from.map(|from| from.map(names::kind)) {
                [Some(left), Some(right)] => code!(__trident::either_kind(#left, #right)),
                [None, Some(only)] if !join.outer[0] => code!(#only),
                [left, right] => code!(__trident::maybe(__trident::required(#left #right))),
            };
            let name = names::kind(*id);
            code!(let #name = #kind;)
        });
        let key = tuple((0..join.keys.len()).map(|index| names::key(0, index).into_token_stream()).collect());
        let rows = [0, 1].map(|side| kinds(parts(&edges[side])[2]));
        code!(#(#sides)* #(#keys)* #moment #(#made)* let __kinds = (#key, __moment, #(#rows),*);)
    }

    /// The fields that the join makes and that are read after it.
    fn carried<'j>(&self, node: NodeId, join: &'j Join) -> impl Iterator<Item = &'j Joined> {
        let read = self.plan.edges[node][2].fields();
        join.fields.iter().filter(move |field| read.contains(&field.id))
    }

    pub(super) fn join(
        &self,
        captures: Span,
        node: NodeId,
        join: &Join,
        then: &TokenStream,
    ) -> (TokenStream, TokenStream) {
        let [left, right] = [0, 1].map(|side| binding(parts(&self.plan.edges[node][side])[2], names::field));
        let of = |side: TokenStream, row: &TokenStream, id| {
            let (kind, view) = (names::kind(id), names::field(id));
            code!(#side.and_then(|#row| __trident::present(#kind, #view)))
        };
        let made = self.carried(node, join).map(|&Joined { id, from }| {
            let view = match from {
                [Some(a), Some(b)] => {
                    let (kinds, a, b) =
                        ([a, b].map(names::kind), of(code!(__left), &left, a), of(code!(__right), &right, b));
                    code!(__trident::either(#(#kinds),*, #a, #b))
                }
                [Some(only), None] => of(code!(__left), &left, only),
                [None, Some(only)] if join.outer[0] => of(code!(__right), &right, only),
                [None, only] => {
                    let view = only.map(names::field);
                    code!({ let __trident::Some(#right) = __right else { return __trident::Ok(()) }; #view })
                }
            };
            let name = names::field(id);
            code!(let #name = #view;)
        });
        let kept = (!join.outer[1])
            .then(|| code!(let __trident::Some(#left) = __left else { return __trident::Ok(()) };));
        let window = join.timed.map(|(_, _, fields)| self.window_births(fields));
        let body = code!(let __near: &[__trident::Byte] = &[]; #(#made)* #kept #window #then);
        let (pairing, outer) = (self.pairing(join), join.outer);
        let new = code!(__trident::Join::new(__place, __kinds, __trident::Pairing::#pairing, [#(#outer),*]));
        (new, each_row(captures, &code!(__window, (__left, __right)), &body))
    }

    fn pairing(&self, join: &Join) -> TokenStream {
        let timeline = join.timed.map(|(_, timeline, _)| self.timeline(timeline));
        let [left, right] = join.spouts.each_ref().map(|spouts| {
            Vec::from_iter(self.plan.stages_of(spouts).into_iter().map(|stage| self.plan.within_graph(stage)))
        });
        match join.pairing {
            Pairing::Scope(Scope::WholeInput(op)) => code!(WholeInput(#op)),
            Pairing::Scope(_) => code!(Batch(&[#(#left),*], &[#(#right),*])),
            Pairing::Lookup => code!(Lookup(&[#(#left),*], &[#(#right),*])),
            Pairing::Within(distance) => {
                // There is no distance only after a mistake.
                let distance =
                    distance.map_or_else(|| code!(__unknown), |it| names::setup(it).into_token_stream());
                code!(Within(#distance, __trident::Arc::clone(#timeline)))
            }
            Pairing::Windows(sides) => {
                let (shapes, closed): (Vec<_>, Vec<_>) =
                    sides.iter().map(|(window, closed)| (names::shape(window.op), *closed)).unzip();
                code!(Windows([#((#shapes, #closed)),*], __trident::Arc::clone(#timeline)))
            }
        }
    }
}
