//! Code that does nothing, but tells an editor what the user's names mean. Each piece is a block of its own,
//! so its variables hide nothing from the user's code.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};

use super::fields::in_scope_of;
use super::names;
use super::spans::{self, code};
use super::Printer;
use crate::pipeline::FieldId;
use crate::suggest::name_of;

/// Makes `declared` a variable, and each of `uses` a use of it.
fn link<'a>(declared: &Ident, value: &TokenStream, uses: impl IntoIterator<Item = &'a Ident>) -> TokenStream {
    let uses = uses.into_iter().map(|used| in_scope_of(used, declared.span()));
    // A name that starts with a capital might be taken for a unit struct or a constant, and clippy objects
    // to reading one that starts with an underscore.
    if name_of(declared).starts_with(|first: char| first.is_uppercase() || first == '_') {
        return TokenStream::new();
    }
    let read = in_scope_of(&spans::located(declared.clone(), Span::call_site()), declared.span());
    code!({ let #declared = #value; let _ = #read; #(let _ = #uses;)* })
}

impl Printer<'_> {
    /// Links a field that has just been born to every token that names it, in any stage.
    pub(super) fn links(&self, id: FieldId) -> TokenStream {
        // `project` can give a field more names.
        let mut by_name = BTreeMap::new();
        for field in self.pipeline.mentions.iter().filter(|field| field.id == id) {
            let (_, uses) = by_name.entry(name_of(&field.declared)).or_insert((&field.declared, Vec::new()));
            uses.extend(Some(&field.written).filter(|written| name_of(written) == name_of(&field.declared)));
        }
        let (view, born) = (names::field(id), &self.pipeline.fields[id]);
        by_name.entry(name_of(born)).or_insert((born, Vec::new()));
        by_name.into_values().map(|(declared, uses)| link(declared, &code!(#view), uses)).collect()
    }

    pub(super) fn stream_links(&self) -> TokenStream {
        self.pipeline
            .streams
            .iter()
            .map(|(declared, uses)| link(declared, &code!(__trident::Stream), uses))
            .collect()
    }

    /// Reads each name that was not found as a member of a struct, whose other members are then offered.
    /// rust-analyzer expands again with a longer name and compares offsets, so the read has to come first.
    pub(super) fn completions(&self) -> TokenStream {
        let structs = self.pipeline.unfinished.iter().map(|(written, offered)| {
            let members: BTreeMap<_, _> =
                offered.iter().chain([written]).map(|name| (name_of(name), name)).collect();
            let members = members.into_values().map(|name| spans::located(name.clone(), Span::call_site()));
            code!({
                let _ = |__names: __Names| __names.#written;
                struct __Names { #(#members: (),)* }
            })
        });
        structs.collect()
    }
}
