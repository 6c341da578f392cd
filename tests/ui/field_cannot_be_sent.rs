use trident::prelude::*;

#[derive(Clone)]
struct Visit(u32);

fn main() {
    let _ = trident! {
        cluster None::<Cluster>;
        spout hits(at: u32) = iter([1]);
        hits.with(visit = |at| Visit(at)).shuffle().peek(|visit| println!("{}", visit.0));
    };
}
