//! A record on its way out, and its form in a checkpoint's outbox, which is part of the stored format:
//! partition (`i32`), timestamp (`i64`), then key and value, each as a length (`i32`) and bytes.
//! Numbers are little-endian, and -1 stands for none.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub partition: Option<i32>,
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
}

impl<'a> Record<'a> {
    pub fn pack(self, out: &mut Vec<u8>) {
        out.extend(self.partition.unwrap_or(-1).to_le_bytes());
        out.extend(self.timestamp.unwrap_or(-1).to_le_bytes());
        for bytes in [self.key, self.value] {
            // The encoder has kept it below librdkafka's limit of a billion.
            out.extend(bytes.map_or(-1, |bytes| bytes.len() as i32).to_le_bytes());
            out.extend_from_slice(bytes.unwrap_or_default());
        }
    }

    /// Takes the first record off `packed`. `None` if that is not one.
    pub fn unpack(packed: &mut &'a [u8]) -> Option<Self> {
        let partition = Some(i32::from_le_bytes(take(packed)?)).filter(|&partition| partition >= 0);
        let timestamp = Some(i64::from_le_bytes(take(packed)?)).filter(|&timestamp| timestamp >= 0);
        let mut bytes = || match usize::try_from(i32::from_le_bytes(take(packed)?)) {
            Ok(len) => packed.split_off(..len).map(Some),
            Err(_) => Some(None),
        };
        Some(Self { partition, timestamp, key: bytes()?, value: bytes()? })
    }
}

fn take<const N: usize>(packed: &mut &[u8]) -> Option<[u8; N]> {
    packed.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_records_keep_their_form() {
        let record = Record { partition: None, timestamp: Some(258), key: None, value: Some(b"hi") };
        let stored = b"\xff\xff\xff\xff\x02\x01\0\0\0\0\0\0\xff\xff\xff\xff\x02\0\0\0hi";
        let mut packed = Vec::new();
        record.pack(&mut packed);
        assert_eq!(packed, stored);
        assert_eq!(Record::unpack(&mut &stored[..]), Some(record));
        assert_eq!(Record::unpack(&mut &stored[..stored.len() - 1]), None);
    }
}
