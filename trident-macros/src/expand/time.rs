//! Code for time: timelines, the shapes of windows, and the fields that windows add.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::fields::{optional, read};
use super::names;
use super::spans::{self, code};
use super::Printer;
use crate::pipeline::{FieldId, InWindow, TimelineId, Use, Window, WindowFields, WindowShape};
use crate::syntax::Pattern;

impl Printer<'_> {
    pub(super) fn timeline(&self, id: TimelineId) -> TokenStream {
        let name = names::timeline(self.pipeline.timeline(id));
        code!(&#name)
    }

    /// Makes the timelines and checks the windows. Returns that, and a list of the timelines.
    pub(super) fn time_layout(&self) -> (TokenStream, TokenStream) {
        let ids: Vec<_> =
            (0..self.pipeline.timelines.len()).filter(|&id| self.pipeline.timeline(id) == id).collect();
        let timelines = ids.iter().map(|&id| {
            let (name, has_clock_time) =
                (names::timeline(id), self.pipeline.timelines_with(id).any(|it| it.has_clock_time));
            code!(let #name = __trident::Timeline::new(#has_clock_time);)
        });
        let windows = self.pipeline.windows.iter().map(|(Window { op, shape }, lengths)| {
            let (name, size) = (names::shape(*op), names::setup(lengths[0]));
            let slide = optional(lengths.get(1).map(|&slide| names::setup(slide)));
            let shape = match shape {
                WindowShape::Time => code!(time(#size, #slide)),
                WindowShape::Rows => code!(rows(#size, #slide)),
                WindowShape::Session => code!(session(#size)),
            };
            code!(let #name = __layout.windows(#op, __trident::Shape::#shape)?;)
        });
        let list = ids.iter().map(|&id| self.timeline(id));
        (code!(#(#timelines)* #(#windows)*), code!(&[#(#list),*]))
    }

    /// Makes a row's time, from a field or from the clock.
    pub(super) fn stamp(&self, from: Option<&Use>, time: FieldId) -> TokenStream {
        let stamp = from.map_or_else(
            || code!(__step.clock_time()),
            |from| spans::checked(from.written.span(), "stamp", &read(from)),
        );
        let births = self.births(&Pattern::Field(time), &code!(&__stamp));
        code!(let __stamp = #stamp; #births)
    }

    /// Makes a window's fields from `__window`.
    pub(super) fn window_births(&self, fields: WindowFields) -> TokenStream {
        let WindowFields { window, start, end, time } = fields;
        let bounds =
            Pattern::Tuple([start, end, time].map(Pattern::Field).into(), proc_macro2::Span::mixed_site());
        let (window, bounds) = (
            self.births(&Pattern::Field(window), &code!(&__window)),
            self.births(&bounds, &code!(&__bounds)),
        );
        code!(let __bounds = __trident::bounds(__window); #window #bounds)
    }

    /// The kind of the moment that rows come with, and the runtime's description of their windows.
    pub(super) fn windows(&self, in_window: &InWindow) -> (TokenStream, TokenStream) {
        let moment = in_window.moment.map_or_else(|| code!(()), |id| names::kind(id).into_token_stream());
        let Some(Window { op, .. }) = in_window.open else {
            return (moment, code!(__trident::Windows::closed()));
        };
        let (shape, timeline) = (names::shape(op), optional(in_window.timeline.map(|id| self.timeline(id))));
        (moment, code!(__trident::Windows::new(#op, #shape, #timeline)))
    }
}
