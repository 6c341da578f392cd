#[allow(unused)]
fn x() {
    crate::support::Server::postgres().psql("");
}
