use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(|aeg| aeg > 17).debug();
        people.filter(|nmae| name.is_empty()).debug();
        people.each(part = words(naem)).debug();
        people.project(name, years = agge).debug();
        people.partition_by(nam).debug();
        people.aggregate(total = Sum(ag)).debug();
        people.aggregate(total = fold(0, |sum, agee| sum + agee)).debug();
        people.sort_by(desc(gae), name).debug();
        people.max_by(ages).debug();
        people.distinct(mame).debug();
        people.for_each(|names| println!("{name}"));
    };
}
