//! Prints a [`Plan`]. It cannot fail, and it holds no algorithm: only loops and wiring.
//!
//! ```text
//! topology((setup values…), |setup, launch| {
//!     let tasks0 = layout.tasks(hints)?;
//!     let part0 = Intake::new(…);                 // for each stage: its head,
//!     let body0 = |(task0, outlets…), step| …;    // and its loop
//!     graph.stage(…, (part0, part3.inlet(0)), &body0);
//!     graph.commit(effects…, |…| for_each bodies…);
//!     graph.run()
//! })
//! ```

mod body;
mod checkpoint;
mod closure;
mod editor;
mod fields;
mod head;
mod join;
mod names;
mod row;
mod stage;
mod time;

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{quote_spanned, ToTokens};

use self::names::{as_if_written, code, pairs};
use crate::pipeline::{Pipeline, Setup, SetupId};
use crate::plan::Plan;
use crate::report::{Extent, Mistake, Report};

struct Printer<'a> {
    pipeline: &'a Pipeline,
    plan: &'a Plan,
}

/// `library` is the path of the `trident` crate.
pub fn expand(library: &TokenStream, pipeline: &Pipeline, plan: &Plan, report: Report) -> TokenStream {
    let printer = Printer { pipeline, plan };
    let (setup_values, setup_names): (Vec<_>, Vec<_>) = pipeline.setups.iter().enumerate().map(setup).unzip();
    let (definitions, wiring): (Vec<_>, Vec<_>) =
        plan.stages.iter().map(|stage| printer.stage(stage)).chain([printer.commit()]).unzip();
    let (mistakes, layout) = (printer.mistakes(report), printer.layout());
    let (completions, stream_links) = (printer.completions(), printer.stream_links());
    let (time_layout, timelines) = printer.time_layout();
    let capture = pipeline.is_move.then(|| code!(move));
    code!({
        use #library::__private::{self as __trident, Probe as _};
        __trident::topology((#(#setup_values,)*), #capture |(#(#setup_names,)*), __launch| {
            #completions
            #stream_links
            #mistakes
            #layout
            #time_layout
            #(#definitions)*
            let mut __graph = __trident::Graph::new(__layout, #timelines);
            #(#wiring)*
            __graph.run()
        })
    })
}

/// A value that is evaluated where the macro stands, and the pattern that receives it.
fn setup((id, setup): (SetupId, &Setup)) -> (TokenStream, TokenStream) {
    let name = names::setup(id);
    let value = match setup {
        Setup::Value(value) => value.to_token_stream(),
        Setup::Checked(check, value) => names::check(value.at, check, value),
        Setup::Spout { source, schema } => {
            let cut = names::cut(id);
            return (names::check(source.at, "sources", &code!(#schema, #source)), code!((#name, #cut)));
        }
    };
    (value, code!(#name))
}

fn compile_error(Mistake { at, message, .. }: Mistake) -> TokenStream {
    // rustc shows the stretch from the macro's path to its closing parenthesis.
    let mut arguments = Group::new(Delimiter::Parenthesis, quote_spanned!(at.last=> #message));
    arguments.set_span(at.last);
    quote_spanned!(at.first=> ::core::compile_error! #arguments)
}

impl Printer<'_> {
    /// Reports the mistakes. An unknown field gets the value of a `compile_error!`, whose type rustc accepts
    /// everywhere; that also keeps it from asking for types that the mistakes have left open.
    fn mistakes(&self, report: Report) -> TokenStream {
        let errors: Vec<_> = report.into_mistakes().into_iter().map(compile_error).collect();
        let unknown = self.pipeline.unknown_fields.iter().flat_map(|&id| [names::kind(id), names::field(id)]);
        code!(#(let __unknown = #errors;)* #(let #unknown = __unknown;)*)
    }

    /// Lists the operations, and settles how many tasks each stage has.
    fn layout(&self) -> TokenStream {
        let sites = self.pipeline.sites.iter().map(|site| {
            let (kind, line) = (site.kind, site.span.start().line as u32);
            code!((#kind, #line))
        });
        let names = self
            .pipeline
            .sites
            .iter()
            .enumerate()
            .filter_map(|(op, site)| site.name.map(names::setup).map(|name| code!(.name(#op, #name))));
        let teams = self.pipeline.teams.iter().enumerate().map(|(team, hints)| {
            let (tasks, ops, hints) = (
                names::tasks(team),
                hints.iter().map(|hint| hint.0),
                hints.iter().map(|hint| names::setup(hint.1)),
            );
            code!(let #tasks = __layout.tasks(&[#((#ops, #hints)),*])?;)
        });
        let scopes = self.pipeline.batch_scopes.iter().map(|&(at, ref spouts)| {
            let cuts: Vec<_> = spouts.iter().map(|&spout| names::cut(spout).into_token_stream()).collect();
            let check = names::checked(at, "batch_scope", &pairs(&cuts));
            code!(#check;)
        });
        // Inside another macro, `file!()` would name the file that calls that one, while the lines are its own.
        let file = self.pipeline.sites.first().map(|site| site.span.file()).unwrap_or_default();
        let store = self.store();
        code!(
            let __layout = __trident::Layout::new(__launch, #file, &[#(#sites),*]) #(#names)*;
            #store
            #(#teams)*
            #(#scopes)*
        )
    }

    /// A setup value, so that errors about it lie on the expression that gave it.
    fn setup_as_written(&self, id: SetupId) -> TokenStream {
        as_if_written(self.setup_extent(id), &names::setup(id))
    }

    fn setup_extent(&self, id: SetupId) -> Extent {
        let (Setup::Value(code) | Setup::Checked(_, code) | Setup::Spout { source: code, .. }) =
            &self.pipeline.setups[id];
        code.at
    }
}
