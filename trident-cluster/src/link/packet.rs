//! What timely carries. The bytes are copied once into its send buffer, and once out of its receive buffer.

use std::io::Write;

use timely::Accountable;
use timely::bytes::arc::Bytes;
use timely::communication::{Bytesable, Push};
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message, Stamp};

#[derive(Default)]
pub(super) struct Packet {
    pub from: usize,
    /// It is not sent.
    pub to: usize,
    pub bytes: Vec<u8>,
}

impl Bytesable for Packet {
    fn from_bytes(bytes: Bytes) -> Self {
        let (from, bytes) = bytes.split_first_chunk().expect("a packet starts with its sender");
        Self { from: usize::from_le_bytes(*from), to: 0, bytes: bytes.to_vec() }
    }

    fn length_in_bytes(&self) -> usize {
        size_of::<usize>() + self.bytes.len()
    }

    fn into_bytes<W: Write>(&self, writer: &mut W) {
        for part in [&self.from.to_le_bytes()[..], &self.bytes] {
            writer.write_all(part).expect("timely has reserved the packet's length");
        }
    }
}

impl ContainerBytes for Packet {
    fn from_bytes(bytes: Bytes) -> Self {
        Bytesable::from_bytes(bytes)
    }

    fn length_in_bytes(&self) -> usize {
        Bytesable::length_in_bytes(self)
    }

    fn into_bytes<W: Write>(&self, writer: &mut W) {
        Bytesable::into_bytes(self, writer);
    }
}

impl Accountable for Packet {
    /// An empty chunk counts too: the frontier waits for it, and it is delivered.
    fn record_count(&self) -> i64 {
        1
    }
}

/// Sends each packet whole, and at once, to the process that it names.
pub(super) struct ToAddressee;

impl Distributor<Packet> for ToAddressee {
    fn partition<T: Clone, P: Push<Message<T, Packet>>>(
        &mut self,
        packet: &mut Packet,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        let pusher = &mut pushers[packet.to];
        Message::push_at(packet, stamp.clone(), pusher);
    }

    fn flush<T: Clone, P: Push<Message<T, Packet>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}
