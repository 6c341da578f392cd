//! A partition's position as a checkpoint stores it: `offset 42 of topic id 3fEcV1nBQ0eJbW9Zq1x-_g`.
//! This spelling is part of the stored format.

use std::fmt;

const OFFSET: &str = "offset ";
const TOPIC_ID: &str = " of topic id ";

#[derive(Debug, PartialEq, Eq)]
pub struct Position<'a> {
    /// The offset of the next record.
    pub next: i64,
    /// Brokers before Kafka 2.8 have no ids.
    pub topic_id: Option<&'a str>,
}

impl<'a> Position<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.strip_prefix(OFFSET)?;
        let (next, topic_id) = text.split_once(TOPIC_ID).map_or((text, None), |(next, id)| (next, Some(id)));
        Some(Self { next: next.parse().ok().filter(|&next| next >= 0)?, topic_id })
    }
}

impl fmt::Display for Position<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OFFSET}{}", self.next)?;
        self.topic_id.map_or(Ok(()), |id| write!(f, "{TOPIC_ID}{id}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_positions_keep_their_spelling() {
        for (text, next, topic_id) in
            [("offset 0", 0, None), ("offset 42 of topic id a-_Z", 42, Some("a-_Z"))]
        {
            assert_eq!(Position::parse(text), Some(Position { next, topic_id }));
            assert_eq!(Position { next, topic_id }.to_string(), text);
        }
        for foreign in ["", "42", "offset -2", "offset 4 of a file"] {
            assert_eq!(Position::parse(foreign), None);
        }
    }
}
