//! A pipeline of 40 operations, one to a line, for `--build-cost` to edit and check.

use trident::prelude::*;

fn main() -> trident::Result<()> {
    let orders =
        [("ann", "Green Tea", "3", 250), ("bob", "Black tea", "x", 300), ("ann", "Tea pot", "1", 4_000)];
    let (spent, previous, mentions) = (State::new("spent"), State::new("previous"), State::new("mentions"));
    let (mut best_sellers, mut summary) = (Vec::new(), Vec::new());
    trident! {
        spout orders(customer: String, item: String, amount: String, price: u64) = FixedBatch::new(2, orders);

        let (parsed, broken) = orders
            .filter(|customer| !customer.is_empty())
            .with(item = |item| item.to_lowercase())
            .with(quantity = |amount| amount.parse::<u64>())
            .split_errors();
        broken
            .map(message = |customer, error| format!("{customer}: {error}"))
            .for_each(|message| eprintln!("{message}"));
        let sales = parsed
            .filter(|quantity| quantity > 0)
            .with(net = |quantity, price| quantity * price)
            .with(discount = |net| if net > 1_000 { net / 10 } else { 0 })
            .with(tax = |net, discount| (net - discount) / 5)
            .with(total = |net, discount, tax| net - discount + tax)
            .project(customer, item, quantity, total)
            .shuffle();

        sales
            .group_by(customer)
            .persistent_aggregate(&spent, spent = Sum(total))
            .filter(|spent| spent > 2_000)
            .for_each(|customer, spent| println!("{customer} has spent {spent}"));
        sales
            .group_by(customer)
            .scan(&previous, before = |slot, total| slot.replace(total))
            .filter(|total, before| total > 2 * before)
            .map(alert = |customer, total| format!("{customer} jumped to {total}"))
            .for_each(|alert| println!("{alert}"));
        sales
            .each(word = words(item))
            .filter(|word| word.len() > 2)
            .group_by(word)
            .persistent_aggregate(&mentions, count = Count());
        sales
            .group_by(item)
            .aggregate(sold = Sum(quantity), revenue = Sum(total))
            .with(each = |revenue, sold| revenue / sold)
            .sort_by(desc(revenue), item)
            .take(3)
            .project(item, each)
            .sink(&mut best_sellers);
        sales
            .with(large = |total| total > 1_000)
            .whole_input()
            .group_by(large)
            .aggregate(customers = CountDistinct(customer), mean = Mean(total))
            .with(mean = |mean| mean.round())
            .project(large, mean, customers)
            .sink(&mut summary);
    }
    .run()?;
    println!("{best_sellers:?}\n{summary:?}");
    Ok(())
}
