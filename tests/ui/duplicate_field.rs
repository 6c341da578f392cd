use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout pairs(id: u32, id: u32) = iter([(1, 2)]);

        pairs.with((low, low) = |id| (id, id)).debug();
        pairs.per_batch().group_by(id, id).aggregate(n = Count()).debug();
        pairs.per_batch().aggregate(n = Count(), n = Sum(id)).debug();
        pairs.filter(|id, id| id > 0).debug();
    };
}
