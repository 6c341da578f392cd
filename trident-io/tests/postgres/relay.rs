//! A relay in front of the real server, which breaks a connection at a chosen `COMMIT`.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use trident::prelude::*;

use crate::fixture::Fixture;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The server gets neither the request nor word that the client is gone.
    LoseRequest,
    /// The server commits, and the client is cut off.
    LoseAnswer,
    /// The server commits, and the client hears nothing more.
    Silence,
}

pub struct Relay {
    pub db: Postgres,
    /// What happens to the coming commits, the last one first.
    pub plan: Arc<Mutex<Vec<Option<Fault>>>>,
}

impl Relay {
    /// `after_fault` runs before the client learns of one.
    pub fn new(fixture: &Fixture, after_fault: impl Fn() + Send + Sync + 'static) -> Self {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), fixture.port);
        let url = fixture
            .url
            .replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
        let db =
            Postgres::new(url.replace("verify-full", "disable")).unwrap().timeout(Duration::from_secs(3));
        let (plan, after_fault) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(after_fault));
        let relay = Self { db, plan: plan.clone() };
        thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let (plan, after_fault) = (plan.clone(), after_fault.clone());
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                thread::spawn(move || carry(&client, &server, &plan, &*after_fault));
            }
        });
        relay
    }
}

fn carry(
    mut client: &TcpStream,
    mut server: &TcpStream,
    plan: &Mutex<Vec<Option<Fault>>>,
    after_fault: &(dyn Fn() + Sync),
) {
    let has = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    let fault = Mutex::new(None);
    [client, server].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
    thread::scope(|scope| {
        let fault = &fault;
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = server.read(&mut buffer) {
                let fault = *fault.lock().unwrap();
                match fault {
                    None => _ = client.write_all(&buffer[..length]),
                    Some(Fault::LoseAnswer) if has(&buffer[..length], b"COMMIT\0") => {
                        after_fault();
                        break;
                    }
                    Some(_) => {}
                }
            }
            _ = client.shutdown(Shutdown::Both);
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            if has(&buffer[..length], b"COMMIT\0") {
                let next = plan.lock().unwrap().pop().flatten();
                if next == Some(Fault::LoseRequest) {
                    after_fault();
                    _ = client.shutdown(Shutdown::Both);
                    return;
                }
                *fault.lock().unwrap() = next;
            }
            _ = server.write_all(&buffer[..length]);
        }
        _ = server.shutdown(Shutdown::Both);
    });
}
