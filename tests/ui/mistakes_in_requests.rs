use trident::prelude::*;

fn main() {
    let (counts, first, second) = (State::new("counts"), Drpc::new("first"), Drpc::new("second"));
    let _ = trident! {
        spout writing(args: String) = &first;
        writing.persistent_aggregate(&counts, n = Count()).reply(n);

        spout twice(args: String) = &second;
        twice.reply();
        twice.reply(args);

        spout meeting(args: String) = &second;
        spout lines(args: String) = iter(["a"]);
        meeting.merge(lines).reply();

        spout users(id: u32) = iter([1]);
        users.state_query(&counts, count = Gte(id)).debug();
    };
}
