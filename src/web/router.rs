//! Finds a request's route, checks its access and reads its body.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bytes::Buf;
use futures_util::{Stream, StreamExt, future::BoxFuture};
use hyper::{Method, header, upgrade::OnUpgrade};
use percent_encoding::percent_decode_str;
use tokio_util::sync::CancellationToken;
use warp::{Filter, path::FullPath};

use super::access::Access;
use super::openapi::Operation;
use super::page::refusal;
use super::page::refusal::PageRequest;
use super::reply::{Problem, Reply, Response};
use super::request::Request;
use super::{Web, reply, routes};
use crate::base::{Language, message};

/// Closing on a client that is still sending would reset the connection and lose the answer.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Browsers and proxies take `.` and `..` out of a path, however they are escaped. So any parameter
/// may be this sign, which stands for the query's next `segment`.
const IN_QUERY: &str = "-";

/// A method and a path, with who may use them and what answers them.
pub struct Route {
    pub method: Method,
    /// `{name}` takes one segment, and `{name*}` the rest of the path.
    pub pattern: &'static str,
    pub access: Access,
    /// With 0, a body is ignored.
    pub max_body: usize,
    pub handler: fn(Request) -> BoxFuture<'static, Reply>,
    pub operation: Operation,
}

/// A route whose pattern fits a path.
struct Match<'a> {
    route: &'static Route,
    /// The parameters, not yet decoded.
    params: Vec<&'a str>,
}

/// Serves every route on one connection.
pub fn filter(
    web: Arc<Web>,
    peer: SocketAddr,
    hang_up: CancellationToken,
) -> impl Filter<Extract = (Response,), Error = warp::Rejection> + Clone {
    warp::method()
        .and(warp::path::full())
        .and(warp::query::raw().or(warp::any().map(String::new)).unify())
        .and(warp::header::headers_cloned())
        .and(warp::ext::optional::<OnUpgrade>())
        .and(warp::body::stream())
        .then(move |method, path: FullPath, query, headers, upgrade, body| {
            let path = web.policy.strip_base(path.as_str()).to_owned();
            let params = Vec::new();
            let share = web.budget.share();
            let web = web.clone();
            let request = Request {
                web,
                peer,
                path,
                query,
                headers,
                upgrade,
                params,
                body: Vec::new(),
                share,
                hang_up: hang_up.clone(),
            };
            respond(method, request, body)
        })
}

async fn respond<B: Buf + Send>(
    method: Method,
    mut request: Request,
    body: impl Stream<Item = Result<B, warp::Error>> + Send + 'static,
) -> Response {
    let web = request.web.clone();
    let language = request.header("accept-language").and_then(Language::from_tag);
    let asked =
        request.header("access-control-request-method").filter(|_| method == Method::OPTIONS);
    let preflight_for = asked.and_then(|method| method.parse().ok());
    let mut body = Box::pin(body);
    let mut extra_headers = Vec::new();
    let is_preflight = preflight_for.is_some();
    let mut wants_page = method == Method::GET && refusal::is_wanted(&request);
    let admit = async {
        let route = find(preflight_for.unwrap_or(method), &mut request, &mut extra_headers)?;
        wants_page &= route.access == Access::Page;
        web.policy.admit(route.access, is_preflight, &request, &mut extra_headers)?;
        if route.max_body > 0 && !is_preflight {
            request.read_body(body.as_mut(), route.max_body).await?;
        }
        Ok(route)
    };
    let admitted = admit.await;
    let page_request = wants_page.then(|| PageRequest::of(&request));
    let reply = match admitted {
        Ok(_) if is_preflight => Ok(reply::empty(204)),
        Ok(route) => (route.handler)(request).await,
        Err(problem) => {
            tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
                while let Some(Ok(_)) = body.next().await {}
            }));
            Err(problem)
        }
    };
    let mut response = reply.unwrap_or_else(|problem| {
        let language = language.filter(|_| !wants_page);
        let response = problem.with_storage_fault(&web.health).translated(language).into_response();
        match page_request {
            Some(page_request) => page_request.refusal_page(response, &web),
            None => response,
        }
    });
    for (name, value) in extra_headers {
        reply::set_header(&mut response, name, &value);
    }
    response
}

/// Finds the request's route, and fills in the request's parameters.
fn find(
    method: Method,
    request: &mut Request,
    extra_headers: &mut Vec<(header::HeaderName, String)>,
) -> Result<&'static Route, Problem> {
    let method = if method == Method::HEAD { Method::GET } else { method };
    let matching = |route: &'static Route| {
        Some(Match { route, params: capture(route.pattern, &request.path)? })
    };
    if let Some(found) = routes::all().filter(|route| route.method == method).find_map(matching) {
        let route = found.route;
        request.params = decode_params(&found.params, &request.query)?;
        return Ok(route);
    }
    let allowed: Vec<_> =
        routes::all().filter_map(matching).map(|found| found.route.method.as_str()).collect();
    if allowed.is_empty() {
        return Err(Problem::not_found(message!(
            "there is no such route; /api/v1/openapi.json lists them"
        )));
    }
    extra_headers.push((header::ALLOW, allowed.join(", ")));
    Err(Problem::new(405, message!("this route takes {}", allowed.join(" or "))))
}

/// Decodes a path's parameters, and takes each one that is `IN_QUERY` from the query.
fn decode_params(params: &[&str], query: &str) -> Result<Vec<String>, Problem> {
    let mut segments = url::form_urlencoded::parse(query.as_bytes())
        .filter(|(name, value)| name == "segment" && !value.is_empty());
    let mut decoded = Vec::with_capacity(params.len());
    for &param in params {
        if param == IN_QUERY
            && let Some((_, segment)) = segments.next()
        {
            decoded.push(segment.into_owned());
            continue;
        }
        let text = percent_decode_str(param)
            .decode_utf8()
            .map_err(|_| Problem::bad_request(message!("the path is not UTF-8")))?;
        decoded.push(text.into_owned());
    }
    Ok(decoded)
}

/// The parameters, if `path` fits `pattern`. A slash at the end is allowed.
fn capture<'a>(mut pattern: &str, mut path: &'a str) -> Option<Vec<&'a str>> {
    let mut params = Vec::new();
    while let Some((literal, rest)) = pattern.split_once('{') {
        path = path.strip_prefix(literal)?;
        let (name, after_name) = rest.split_once('}')?;
        let takes_rest = name.ends_with('*');
        let end = if takes_rest { path.len() } else { path.find('/').unwrap_or(path.len()) };
        if end == 0 {
            return None;
        }
        params.push(&path[..end]);
        pattern = after_name;
        path = &path[end..];
    }
    matches!(path.strip_prefix(pattern)?, "" | "/").then_some(params)
}
