use trident::prelude::*;

fn main() {
    let counts = State::<String, u64>::new("counts");
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.groupBy(name).aggregate(n = Count()).debug();
        people.parallelismHint(2).debug();
        people.chainedAgg().aggregate(n = Count()).aggregate(total = Sum(age)).chainEnd().debug();
        people.group_by(name).persistent_aggregate(&counts, n = Count()).newValuesStream().debug();
        people.partitionPersist(store, name);
    };
}
