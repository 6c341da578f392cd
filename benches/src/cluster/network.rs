//! Connects timely's processes. Its own way sleeps for a second between tries, which would be most of its time.

use std::any::Any;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{env, io, thread};

use timely::CommunicationConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{AllocatorBuilder, Hooks};

type Allocators = (Vec<AllocatorBuilder>, Box<dyn Any + Send>);

/// For `workers` threads, and those of the other process if this is one of two.
pub fn timely_allocators(workers: usize) -> Allocators {
    match (super::node::is_node(), env::var("TRIDENT_HOSTS"), env::var("TRIDENT_PROCESS")) {
        (true, Ok(hosts), Ok(process)) => connect(&hosts, process == "0", workers).expect("timely connects"),
        _ => CommunicationConfig::Process(workers).try_build().expect("timely starts"),
    }
}

fn connect(hosts: &str, is_first: bool, workers: usize) -> io::Result<Allocators> {
    let (first, _) = hosts.split_once(',').expect("there are two processes");
    let socket = if is_first { TcpListener::bind(first)?.accept()?.0 } else { call(first)? };
    socket.set_nodelay(true)?;
    let (process, mut sockets, hooks) = (usize::from(!is_first), vec![Some(socket)], Hooks::default());
    sockets.insert(process, None);
    let local = ProcessBuilder::new_typed_vector(workers, hooks.refill.clone(), None);
    let (builders, threads) = initialize_networking_from_sockets(local, sockets, process, workers, hooks)?;
    Ok((builders.into_iter().map(AllocatorBuilder::Tcp).collect(), Box::new(threads)))
}

fn call(address: &str) -> io::Result<TcpStream> {
    for _ in 0..30_000 {
        if let Ok(socket) = TcpStream::connect(address) {
            return Ok(socket);
        }
        thread::sleep(Duration::from_millis(1));
    }
    TcpStream::connect(address)
}
