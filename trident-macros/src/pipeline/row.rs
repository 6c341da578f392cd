//! The operations that take one row at a time, and their closures.

use proc_macro2::{Ident, Span};

use super::{FieldId, SetupId, Use, Window, WindowFields};
use crate::syntax::{Code, Parameter, Pattern};

/// An operation that is fused into its stage's loop.
pub struct Row {
    pub action: Action,
    pub on_error: OnError,
}

pub enum Action {
    Filter(Closure),
    With(Closure, Pattern<FieldId>),
    Each(Closure, Pattern<FieldId>),
    Peek(Closure),
    /// The closure of a call that made no sense. It is only there for the editor.
    Stray(Closure),
    Debug {
        label: Option<SetupId>,
        fields: Vec<Use>,
    },
    Bolt {
        bolt: SetupId,
        at: Span,
        inputs: Vec<Use>,
        outputs: Pattern<FieldId>,
    },
    /// Makes a row's hidden time, from a field or else from the clock.
    Stamp {
        from: Option<Use>,
        time: FieldId,
    },
    /// Makes the fields of the tumbling window that a row's time is in.
    Tumble {
        window: Window,
        time: FieldId,
        fields: WindowFields,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnError {
    /// The closure does not return a `Result`.
    Infallible,
    Stop,
    /// The row goes aside, with the error in this field.
    Split(FieldId),
}

pub struct Closure {
    pub parameters: Vec<(Parameter, Given)>,
    pub returns: Option<Code>,
    pub body: Body,
    /// The stream's fields that are not among the parameters.
    pub other_fields: Vec<Ident>,
}

pub enum Body {
    Written(Code),
    /// `callee(fields…)`, where the callee is evaluated once.
    Call(SetupId, Code),
}

/// What a parameter is given.
pub enum Given {
    Field(Use),
    Context,
    /// The accumulator of `fold`, or the slot of `scan`.
    Carried,
    Nothing,
}

impl Closure {
    pub fn reads(&self) -> Vec<Use> {
        let field = |given: &Given| if let Given::Field(field) = given { Some(field.clone()) } else { None };
        self.parameters.iter().filter_map(|(_, given)| field(given)).collect()
    }
}

impl Row {
    pub fn closure(&self) -> Option<&Closure> {
        match &self.action {
            Action::Filter(closure)
            | Action::With(closure, _)
            | Action::Each(closure, _)
            | Action::Peek(closure)
            | Action::Stray(closure) => Some(closure),
            Action::Debug { .. } | Action::Bolt { .. } | Action::Stamp { .. } | Action::Tumble { .. } => None,
        }
    }

    /// Whether more or fewer rows may come out than go in, failed ones aside.
    pub fn changes_count(&self) -> bool {
        match self.action {
            Action::Filter(_) | Action::Each(..) | Action::Bolt { .. } => true,
            Action::With(..)
            | Action::Peek(_)
            | Action::Stray(_)
            | Action::Debug { .. }
            | Action::Stamp { .. }
            | Action::Tumble { .. } => false,
        }
    }

    pub fn reads(&self) -> Vec<FieldId> {
        let fields = match &self.action {
            Action::Tumble { time, .. } => return vec![*time],
            Action::Stamp { from, .. } => from.iter().cloned().collect(),
            Action::Debug { fields, .. } | Action::Bolt { inputs: fields, .. } => fields.clone(),
            Action::Filter(closure)
            | Action::With(closure, _)
            | Action::Each(closure, _)
            | Action::Peek(closure)
            | Action::Stray(closure) => closure.reads(),
        };
        fields.iter().map(|field| field.id).collect()
    }

    pub fn makes(&self) -> Vec<FieldId> {
        let mut made = match &self.action {
            Action::With(_, outputs) | Action::Each(_, outputs) | Action::Bolt { outputs, .. } => {
                outputs.fields().into_iter().copied().collect()
            }
            Action::Stamp { time, .. } => vec![*time],
            Action::Tumble { fields, .. } => fields.all().into(),
            Action::Filter(_) | Action::Peek(_) | Action::Stray(_) | Action::Debug { .. } => Vec::new(),
        };
        if let OnError::Split(error) = self.on_error {
            made.push(error);
        }
        made
    }
}
