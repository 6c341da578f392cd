use trident::prelude::*;

#[derive(Clone)]
struct Visit(u32);

fn main() {
    let last = State::new("last");
    let _ = trident! {
        checkpoint None::<Sqlite>;
        spout hits(page: String, at: u32) = iter([("a", 1)]);
        hits.group_by(page).scan(&last, before = |slot, at| slot.replace(Visit(at)).map(|it| it.0));
    };
}
