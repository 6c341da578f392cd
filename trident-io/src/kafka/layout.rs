//! Which field is which part of a record.

/// Before a part's name, this says that the part is meant and no JSON member.
const PREFIX: &str = "kafka_";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Json,
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Key,
    Value,
    Partition,
    Offset,
    Timestamp,
}

#[derive(Clone, Default)]
pub struct Layout {
    pub format: Format,
    /// The fields that are JSON members whatever they are called.
    pub members: Vec<String>,
    /// The field that a sink uses as the key.
    pub key: Option<String>,
}

impl Layout {
    /// The part that a field is called after.
    #[inline]
    pub fn part(&self, field: &str) -> Option<Part> {
        let part = match field.strip_prefix(PREFIX).unwrap_or(field) {
            "key" => Part::Key,
            "value" => Part::Value,
            "partition" => Part::Partition,
            "offset" => Part::Offset,
            "timestamp" => Part::Timestamp,
            _ => return None,
        };
        (!self.members.iter().any(|member| member == field)).then_some(part)
    }

    /// Refuses options that name a field which is not there.
    pub fn check(&self, fields: &[&str]) -> Result<(), String> {
        if self.format == Format::Raw && !self.members.is_empty() {
            return Err("`members` is for `Kafka::json`; a raw value has none".into());
        }
        match self.members.iter().chain(&self.key).find(|name| !fields.contains(&name.as_str())) {
            Some(name) => Err(format!("there is no field `{name}`; the fields are {}", fields.join(", "))),
            None => Ok(()),
        }
    }
}

/// Whether a part's field could not be meant as a JSON member.
#[inline]
pub fn is_explicit(field: &str) -> bool {
    field.starts_with(PREFIX)
}
