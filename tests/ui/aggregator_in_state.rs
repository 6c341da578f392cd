use trident::prelude::*;

fn main() {
    let ages = State::new("ages");
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.persistent_aggregate(&ages, each = Silent(age));
    };
}

struct Silent;

impl Aggregator<u32> for Silent {
    type State = ();
    type Output = u32;

    fn init(&self) {}

    fn aggregate(&self, _: &mut (), _: u32) -> Result<(), BoxError> {
        Ok(())
    }

    fn complete(&self, _: (), _: &mut Emitter<u32>) -> Result<(), BoxError> {
        Ok(())
    }
}
