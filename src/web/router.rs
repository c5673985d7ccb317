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
use super::refusal::Visit;
use super::reply::{Problem, Reply, Response};
use super::request::Request;
use super::{Web, refusal, reply, routes};
use crate::base::{Language, message};

/// Closing on a client that is still sending would reset the connection and lose the answer.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Browsers and proxies take `.` and `..` out of a path, however they are escaped. So any parameter
/// may be this sign, which stands for the query's next `segment`.
const IN_QUERY: &str = "-";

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
    let visit = wants_page.then(|| Visit::of(&request));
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
        let response = problem.in_view_of(&web.health).for_reader_of(language).into_response();
        match visit {
            Some(visit) => visit.explain(response, &web),
            None => response,
        }
    });
    for (name, value) in extra_headers {
        reply::set_header(&mut response, name, &value);
    }
    response
}

fn find(
    method: Method,
    request: &mut Request,
    extra_headers: &mut Vec<(header::HeaderName, String)>,
) -> Result<&'static Route, Problem> {
    let method = if method == Method::HEAD { Method::GET } else { method };
    let matching = |route: &'static Route| Some((route, capture(route.pattern, &request.path)?));
    if let Some((route, params)) =
        routes::all().filter(|route| route.method == method).find_map(matching)
    {
        let mut in_query = url::form_urlencoded::parse(request.query.as_bytes())
            .filter(|(name, value)| name == "segment" && !value.is_empty());
        let decode = |text| match (text == IN_QUERY).then(|| in_query.next()).flatten() {
            Some((_, value)) => Ok(value.into_owned()),
            None => percent_decode_str(text).decode_utf8().map(String::from),
        };
        let params = params.into_iter().map(decode).collect::<Result<_, _>>();
        request.params =
            params.map_err(|_| Problem::bad_request(message!("the path is not UTF-8")))?;
        return Ok(route);
    }
    let allowed: Vec<_> =
        routes::all().filter_map(matching).map(|(route, _)| route.method.as_str()).collect();
    if allowed.is_empty() {
        return Err(Problem::new(
            404,
            message!("there is no such route; /api/v1/openapi.json lists them"),
        ));
    }
    extra_headers.push((header::ALLOW, allowed.join(", ")));
    Err(Problem::new(405, message!("this route takes {}", allowed.join(" or "))))
}

/// The parameters, if `path` fits `pattern`. A slash at the end is allowed.
fn capture<'a>(mut pattern: &str, mut path: &'a str) -> Option<Vec<&'a str>> {
    let mut params = Vec::new();
    while let Some((literal, rest)) = pattern.split_once('{') {
        let name;
        path = path.strip_prefix(literal)?;
        (name, pattern) = rest.split_once('}')?;
        let end = path.find('/').filter(|_| !name.ends_with('*')).unwrap_or(path.len());
        params.push(Some(&path[..end]).filter(|param| !param.is_empty())?);
        path = &path[end..];
    }
    matches!(path.strip_prefix(pattern)?, "" | "/").then_some(params)
}
