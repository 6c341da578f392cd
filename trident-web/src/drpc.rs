//! DRPC on the routes of Storm's HTTP service.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use trident_runtime::{Drpc, Error, Result};

use crate::Server;
use crate::response::{refuse, respond};

/// How long a client may take to send a request's body.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A function with its types erased.
type Call = Arc<dyn Fn(String) -> Pin<Box<dyn Future<Output = Response> + Send>> + Send + Sync>;

/// DRPC functions over HTTP: `POST /drpc/f` with the arguments as its body, or `GET /drpc/f/args`.
///
/// The answer is a JSON array of rows, and each row an array of its fields. `docs/dashboard.md` lists the status
/// codes. This holds a clone of each `Drpc`, so their spouts go on until the topology is stopped.
///
/// ```
/// use trident::prelude::*;
/// use trident::web::Functions;
///
/// let lengths = Drpc::new("lengths");
/// let _running = trident! {
///     spout requests(args: String) = &lengths;
///     requests.each(word = words(args)).with(length = |word| word.len()).reply(word, length);
/// }
/// .spawn()?;
/// let server = Functions::new().with(&lengths).serve(0)?;
///
/// // This gives [["a",1],["cat",3]].
/// println!("curl {}/drpc/lengths -d 'a cat'", server.address());
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Functions {
    calls: BTreeMap<String, Call>,
    max_request_bytes: usize,
    max_concurrent_calls: usize,
}

impl Functions {
    /// An empty set.
    pub fn new() -> Self {
        Self { calls: BTreeMap::new(), max_request_bytes: 64 << 10, max_concurrent_calls: 128 }
    }

    /// Adds a function under its name, with its timeout. Its spout has one field, which is parsed from the
    /// request's text.
    ///
    /// # Panics
    ///
    /// If there is a function of that name already.
    #[track_caller]
    pub fn with<Row, Args>(mut self, drpc: &Drpc<Row, Args>) -> Self
    where
        Row: Serialize + Send + 'static,
        Args: FromStr<Err: Display> + Send + 'static,
    {
        let (name, drpc) = (drpc.name(), drpc.clone());
        let call: Call = Arc::new(move |args| Box::pin(call(drpc.clone(), args)));
        assert!(self.calls.insert(name.into(), call).is_none(), "two DRPC functions are named {name:?}");
        self
    }

    /// Sets the size of the longest arguments, by default 64 KiB.
    pub fn max_request_bytes(self, bytes: usize) -> Self {
        Self { max_request_bytes: bytes, ..self }
    }

    /// Sets how many calls of each function may be under way, by default 128. Others are refused at once.
    pub fn max_concurrent_calls(self, calls: usize) -> Self {
        Self { max_concurrent_calls: calls.min(Semaphore::MAX_PERMITS), ..self }
    }

    /// Serves them on this port of 127.0.0.1.
    ///
    /// # Errors
    ///
    /// As [`Server::bind`].
    pub fn serve(self, port: u16) -> Result<Server> {
        Server::local(port, self.router())
    }

    /// The routes under `/drpc`, to `merge` into your router or to `nest` in it.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let Self { calls, max_request_bytes, max_concurrent_calls } = self;
        let function = |(name, call)| (name, Function { call, places: Semaphore::new(max_concurrent_calls) });
        let functions = calls.into_iter().map(function).collect();
        Router::new()
            .route("/drpc/{drpc_function}", get(answer).post(answer))
            .route("/drpc/{drpc_function}/", get(answer).post(answer))
            .route("/drpc/{drpc_function}/{*drpc_args}", get(answer))
            .layer(DefaultBodyLimit::max(max_request_bytes))
            .with_state(Arc::new(Service { functions, max_request_bytes }))
    }
}

impl Default for Functions {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Functions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Functions").field("names", &self.calls.keys()).finish_non_exhaustive()
    }
}

struct Function {
    call: Call,
    /// Each function has its own, so that a stuck one does not shut out the others.
    places: Semaphore,
}

struct Service {
    functions: BTreeMap<String, Function>,
    max_request_bytes: usize,
}

/// The names keep clear of the parameters of a prefix that the routes are nested under.
#[derive(Deserialize)]
struct Target {
    drpc_function: String,
    #[serde(default)]
    drpc_args: String,
}

async fn answer(
    State(service): State<Arc<Service>>,
    target: Result<Path<Target>, PathRejection>,
    request: Request,
) -> Result<Response, Response> {
    let Path(Target { drpc_function: name, drpc_args: mut args }) =
        target.map_err(|rejection| refuse(rejection.status(), rejection.body_text()))?;
    let function = service.functions.get(&name);
    let function =
        function.ok_or_else(|| refuse(StatusCode::NOT_FOUND, format!("there is no function {name:?}")))?;
    if request.method() == Method::POST {
        args = service.body_of(request).await?;
    } else if args.len() > service.max_request_bytes {
        return Err(service.too_long(StatusCode::URI_TOO_LONG));
    }
    // Taken only now, so that a slow client holds no place.
    let _place = function.places.try_acquire().map_err(|_| {
        let refusal =
            refuse(StatusCode::SERVICE_UNAVAILABLE, format!("{name:?} has too many calls under way"));
        ([(header::RETRY_AFTER, "1")], refusal).into_response()
    })?;
    Ok((function.call)(args).await)
}

impl Service {
    async fn body_of(&self, request: Request) -> Result<String, Response> {
        match tokio::time::timeout(BODY_TIMEOUT, String::from_request(request, &())).await {
            Ok(Ok(body)) => Ok(body),
            Ok(Err(rejection)) => Err(match rejection.status() {
                status @ StatusCode::PAYLOAD_TOO_LARGE => self.too_long(status),
                status => refuse(status, rejection.body_text()),
            }),
            Err(_) => Err(refuse(StatusCode::REQUEST_TIMEOUT, "the request's body has not arrived in time")),
        }
    }

    fn too_long(&self, status: StatusCode) -> Response {
        refuse(status, format!("the arguments are longer than {} bytes", self.max_request_bytes))
    }
}

async fn call<Row: Serialize, Args: FromStr<Err: Display>>(drpc: Drpc<Row, Args>, text: String) -> Response {
    let args: Args = match text.parse() {
        Ok(args) => args,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, format!("the arguments do not parse: {error}")),
    };
    drop(text);
    let rows = match drpc.call_async(args).await {
        Ok(rows) => rows,
        Err(error) => return refuse(status_of(&error), error),
    };
    // Several fields are a tuple, which is written as an array; one is a bare value, and none is `()`.
    let json = match drpc.reply_fields() {
        0 => serde_json::to_vec(&vec![[(); 0]; rows.len()]),
        1 => serde_json::to_vec(rows.as_chunks::<1>().0),
        _ => serde_json::to_vec(&rows),
    };
    match json {
        Ok(json) => respond("application/json", json),
        Err(error) => refuse(StatusCode::INTERNAL_SERVER_ERROR, format!("the rows are no JSON: {error}")),
    }
}

fn status_of(error: &Error) -> StatusCode {
    if error.is_timeout() {
        StatusCode::GATEWAY_TIMEOUT
    } else if error.is_unavailable() {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::INTERNAL_SERVER_ERROR
    }
}
