//! Prints a [`Plan`]. It cannot fail, and it holds no algorithm: only loops and wiring.
//!
//! ```text
//! topology((setup values…), |setup| sketch, |setup, launch| {
//!     let tasks0 = layout.tasks(0);
//!     let part0 = Intake::new(…);                 // for each stage: its head,
//!     let body0 = |(task0, outlets…), step| …;    // and its loop
//!     graph.stage(…, (part0, part3.inlet(0)), &body0);
//!     graph.commit(effects…, |…| for_each bodies…);
//!     graph.run()
//! })
//! ```

mod blueprint;
mod body;
mod checkpoint;
mod closure;
mod cluster;
mod counters;
mod editor;
mod fields;
mod head;
mod join;
mod keyed;
mod names;
mod query;
mod row;
mod spans;
mod spout;
mod stage;
mod time;

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{quote_spanned, ToTokens};

use self::fields::pairs;
use self::spans::{as_if_written, code};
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
    let (definitions, wiring) = printer.graphs();
    let sketch = printer.sketch(&setup_names);
    let (mistakes, layout) = (printer.mistakes(report), printer.layout());
    let (completions, stream_links) = (printer.completions(), printer.stream_links());
    let (time_layout, timelines) = printer.time_layout();
    let capture = pipeline.is_move.then(|| code!(move));
    code!({
        use #library::__private::{self as __trident, Probe as _};
        #completions
        __trident::topology((#(#setup_values,)*), #sketch, #capture |(#(#setup_names,)*), __launch| {
            #stream_links
            #mistakes
            #layout
            #time_layout
            #definitions
            let mut __graph0 = __trident::Graph::new(__layout, #timelines);
            #wiring
            __graph0.run()
        })
    })
}

/// A value that is evaluated where the macro stands, and the pattern that receives it.
fn setup((id, setup): (SetupId, &Setup)) -> (TokenStream, TokenStream) {
    let name = names::setup(id);
    let value = match setup {
        Setup::Value(value) => value.to_token_stream(),
        Setup::Checked(check, value) => spans::check(value.at, check, value),
        Setup::Queried(value) => {
            code!(value.at.first => match #value { __value => (&__value).__trident_probe().queried(__value) })
        }
        Setup::Replies(_) => return (code!(()), code!(_)),
        Setup::Spout { source, schema, replies } => {
            let check = if replies.is_some() { "requests" } else { "sources" };
            let fields = replies.map(|(_, fields)| code!(#fields,));
            let (cut, replies) = (names::cut(id), replies.map(|(sink, _)| names::setup(sink)));
            return (
                spans::check(source.at, check, &code!(#schema, #fields #source)),
                code!((#name, #cut, #replies)),
            );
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
    /// Returns the definitions of all stages, and the statements that add them to their graphs.
    fn graphs(&self) -> (TokenStream, TokenStream) {
        let mut stages: Vec<_> = self.plan.stages.iter().map(|stage| (stage, self.stage(stage))).collect();
        let commits: Vec<_> = (0..=self.pipeline.functions.len()).map(|graph| self.commit(graph)).collect();
        let wiring_of = |graph: usize| {
            let own = stages.iter().filter(|(stage, _)| stage.graph == graph).map(|(_, code)| code);
            own.chain([&commits[graph]]).map(|(_, wiring)| wiring.clone()).collect::<TokenStream>()
        };
        // The data's graph comes last: its sinks are to open only if all else has.
        let functions = self.pipeline.functions.iter().zip(1..).map(|(&replies, graph)| {
            let first_stage = self.plan.stages.partition_point(|stage| stage.graph < graph) + graph;
            let (name, replies, wiring) = (names::graph(graph), names::setup(replies), wiring_of(graph));
            let calls = names::calls(graph);
            (code!(let #calls = #replies.clone();), code!(let mut #name = __graph0.function(#first_stage, #calls); #wiring __graph0.serve(#name);))
        });
        let (calls, mut wiring): (TokenStream, TokenStream) = functions.unzip();
        wiring.extend(wiring_of(0));
        // rustc learns a state's types from its writer, so queries come as late as they can.
        stages.sort_by_key(|(stage, _)| stage.queries);
        let definitions =
            stages.iter().map(|(_, code)| code).chain(&commits).map(|(definition, _)| definition);
        (code!(#calls #(#definitions)*), wiring)
    }

    /// Reports the mistakes. An unknown field gets the value of a `compile_error!`, whose type rustc accepts
    /// everywhere; that also keeps it from asking for types that the mistakes have left open.
    fn mistakes(&self, report: Report) -> TokenStream {
        let errors: Vec<_> = report.into_mistakes().into_iter().map(compile_error).collect();
        let unknown = self.pipeline.unknown_fields.iter().flat_map(|&id| [names::kind(id), names::field(id)]);
        code!(#(let __unknown = #errors;)* #(let #unknown = __unknown;)*)
    }

    /// Settles how many tasks each stage has.
    fn layout(&self) -> TokenStream {
        let teams = (0..self.pipeline.teams.len()).map(|team| {
            let tasks = names::tasks(team);
            code!(let #tasks = __layout.tasks(#team);)
        });
        let scopes = self.pipeline.batch_scopes.iter().map(|&(at, ref spouts)| {
            let cuts: Vec<_> = spouts.iter().map(|&spout| names::cut(spout).into_token_stream()).collect();
            let check = spans::checked(at, "batch_scope", &pairs(&cuts));
            code!(#check;)
        });
        let (store, transport) = (self.store(), self.transport());
        code!(
            let __layout = __trident::Layout::new(__launch);
            #store
            #transport
            #(#teams)*
            #(#scopes)*
        )
    }

    /// A setup value, so that errors about it lie on the expression that gave it.
    fn setup_as_written(&self, id: SetupId) -> TokenStream {
        as_if_written(self.setup_extent(id), &names::setup(id))
    }

    fn setup_extent(&self, id: SetupId) -> Extent {
        let (Setup::Value(code)
        | Setup::Checked(_, code)
        | Setup::Queried(code)
        | Setup::Replies(code)
        | Setup::Spout { source: code, .. }) = &self.pipeline.setups[id];
        code.at
    }
}
