//! Traces, as a collector receives them.

use std::collections::BTreeSet;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use sellout_testbed::Jaeger;

use crate::support::*;

const SERVICES: [&str; 5] = ["sellout-account", "sellout-gateway", "sellout-order", "sellout-points", "sellout-stock"];
const CALLERS_SPAN: &str = "00000000000000a1";

fn tracing(client: &Client, trace: u128) -> Client {
    client.with("traceparent", &format!("00-{trace:032x}-{CALLERS_SPAN}-01"))
}

/// Checks each against Zipkin's v2 format.
fn spans_at(zipkin: &Endpoint) -> Vec<Value> {
    let is_id = |id: &Value, digits| {
        id.as_str().is_some_and(|id| id.len() == digits && id.bytes().all(|digit| b"0123456789abcdef".contains(&digit)))
    };
    let mut spans = Vec::new();
    for request in zipkin.heard() {
        assert_eq!(
            (request.uri().path(), request.headers()["content-type"].to_str().unwrap()),
            ("/api/v2/spans", "application/json")
        );
        spans.extend(serde_json::from_slice::<Vec<Value>>(request.body()).unwrap());
    }
    for span in &spans {
        assert!(
            is_id(&span["traceId"], 32)
                && is_id(&span["id"], 16)
                && span.get("parentId").is_none_or(|id| is_id(id, 16)),
            "{span}"
        );
        assert!(
            span["timestamp"].as_u64() > Some(1_700_000_000_000_000) && span["duration"].as_u64() >= Some(1),
            "{span}"
        );
        assert!(
            span.get("kind")
                .is_none_or(|kind| ["SERVER", "CLIENT", "PRODUCER", "CONSUMER"].iter().any(|known| kind == known)),
            "{span}"
        );
        assert!(span["name"].is_string() && span["tags"].as_object().unwrap().values().all(Value::is_string), "{span}");
    }
    spans
}

/// Waits until the trace has all five services, and every span in it has its parent.
async fn whole_trace(zipkin: &Endpoint, trace: &str) -> Vec<Value> {
    eventually("a whole trace", async || {
        let spans: Vec<_> = spans_at(zipkin).into_iter().filter(|span| span["traceId"] == trace).collect();
        let services: BTreeSet<_> =
            spans.iter().map(|span| span["localEndpoint"]["serviceName"].as_str().unwrap()).collect();
        let orphans = spans.iter().filter(|span| spans.iter().all(|other| other["id"] != span["parentId"]));
        let waits = spans.iter().filter(|span| span["name"].as_str().unwrap().starts_with("outbox order.paid"));
        (services == SERVICES.into() && orphans.count() == 1 && waits.count() > 0).then(|| spans.clone())
    })
    .await
}

#[tokio::test]
async fn orders_that_share_batches_each_have_one_whole_trace_of_their_own() {
    let (zipkin, otlp, crowd) = (Endpoint::start().await, Endpoint::start().await, buyers(20));
    let (zipkin_url, otlp_url) = (format!("{}/api/v2/spans", zipkin.url), format!("{}/v1/traces", otlp.url));
    let settings = [
        ("SELLOUT_TRACING__ZIPKIN_URL", &*zipkin_url),
        ("SELLOUT_TRACING__OTLP_URL", &otlp_url),
        ("SELLOUT_TRACING__SAMPLE", "1"),
    ];
    let shop = Shop::open_with(&settings).await;
    shop.credit(&crowd, PRICE).await;
    shop.item("a", 20).await;

    let answers = together(crowd.iter().map(|buyer| shop.order(buyer, &[("a", 1)]))).await;
    shop.settle().await;

    assert!(spans_at(&zipkin).iter().all(|span| span["parentId"] != span["id"]));
    let mut traces = Vec::new();
    for answer in answers {
        let (trace, order) = (answer.trace_id(), answer.id());
        let spans = whole_trace(&zipkin, &trace).await;
        let orders: BTreeSet<_> = spans.iter().filter_map(|span| span["tags"]["order.id"].as_str()).collect();
        assert_eq!(orders, [&*order].into());
        assert_eq!(shop.admin.get(&format!("/api/admin/orders/{order}/timeline")).await.ok()["trace_id"], trace);
        traces.push(trace);
    }
    eventually("the same over OTLP", async || {
        let exports =
            otlp.heard().into_iter().map(|request| ExportTraceServiceRequest::decode(request.into_body()).unwrap());
        let is_ours = |id: &[u8]| format!("{:032x}", u128::from_be_bytes(id.try_into().unwrap())) == traces[0];
        let resources = exports.flat_map(|export| export.resource_spans);
        let with_it = resources
            .filter(|from| from.scope_spans.iter().flat_map(|scope| &scope.spans).any(|span| is_ours(&span.trace_id)));
        let names = format!("{:?}", with_it.map(|from| from.resource).collect::<Vec<_>>());
        SERVICES.iter().all(|service| names.contains(service)).then_some(())
    })
    .await;
    shop.close().await;
}

#[tokio::test]
async fn a_trace_outlasts_a_crash_and_shows_the_wait() {
    let zipkin = Endpoint::start().await;
    let url = format!("{}/api/v2/spans", zipkin.url);
    let mut shop = Shop::on(
        Deployment::one_machine(&[("SELLOUT_TRACING__ZIPKIN_URL", &url), ("SELLOUT_TRACING__SAMPLE", "1")]).await,
    );
    shop.credit(&["ann"], PRICE).await;
    shop.item("a", 1).await;
    let blockade = shop.deployment.block(Service::Stock);
    let trace = shop.order("ann", &[("a", 1)]).await.trace_id();
    let in_trace =
        |name: &str| spans_at(&zipkin).into_iter().find(|span| span["traceId"] == trace && span["name"] == name);
    for name in ["store order.created", "write", "post /api/orders"] {
        eventually(name, async || in_trace(name)).await;
    }
    let before_the_crash = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64;

    shop.deployment.kill(Service::Order);
    drop(blockade);
    shop.deployment.restart(Service::Order).await;

    eventually("the points", async || in_trace("handle order.paid")).await;
    let wait = eventually("the wait", async || in_trace("outbox order.created to stock")).await;
    let began = wait["timestamp"].as_u64().unwrap();
    assert!((began..began + wait["duration"].as_u64().unwrap()).contains(&before_the_crash), "{wait}");
    shop.close().await;
}

#[tokio::test]
async fn a_request_that_its_client_gives_up_on_is_counted_and_keeps_its_trace_whole() {
    let zipkin = Endpoint::start().await;
    let url = format!("{}/api/v2/spans", zipkin.url);
    let shop = Shop::on(
        Deployment::one_machine(&[("SELLOUT_TRACING__ZIPKIN_URL", &url), ("SELLOUT_TRACING__SAMPLE", "1")]).await,
    );
    shop.credit(&["ann"], PRICE).await;
    shop.item("a", 1).await;
    let (blockade, ann, trace) =
        (shop.deployment.block(Service::Order), tracing(&shop.buyer("ann"), 1), format!("{:032x}", 1));

    tokio::select! {
        answer = ann.post("/api/orders", cart(&[("a", 1)])) => panic!("{answer:?}"),
        _ = eventually("the precheck", async || spans_at(&zipkin).into_iter().find(|span| span["traceId"] == trace)) => {}
    }

    let abandoned =
        r#"sellout_http_requests_total{role="gateway",method="POST",route="/api/orders",status="abandoned"}"#;
    eventually("the count", async || (shop.metric(abandoned).await == 1.0).then_some(())).await;
    drop(blockade);
    let spans = whole_trace(&zipkin, &trace).await;
    assert!(spans.iter().any(|span| span["name"] == "write" && span["tags"]["error"].is_string()));
    shop.close().await;
}

#[tokio::test]
async fn only_a_trusted_caller_can_ask_for_a_trace() {
    let zipkin = Endpoint::start().await;
    let url = format!("{}/api/v2/spans", zipkin.url);
    let shop = Shop::on(
        Deployment::one_machine(&[
            ("SELLOUT_TRACING__ZIPKIN_URL", &url),
            ("SELLOUT_TRACING__SAMPLE", "0"),
            ("SELLOUT_TRUSTED_PROXIES", "127.0.0.1"),
            ("SELLOUT_TRACING__TRUSTED_CALLERS", "192.0.2.7"),
        ])
        .await,
    );
    let (stranger, storefront) =
        ["198.51.100.1", "192.0.2.7"].map(|from| shop.buyer("ann").with("x-forwarded-for", from)).into();

    for (trace, client) in (1..).zip([&stranger, &shop.anyone, &storefront, &shop.admin]) {
        let answer = tracing(client, trace).get("/api/sales/none").await;
        assert_eq!(
            [json!(answer.trace_id()), answer.body["trace_id"].clone()],
            [(); 2].map(|()| json!(format!("{trace:032x}")))
        );
    }

    let at_the_gateway = async || {
        let spans = spans_at(&zipkin).into_iter().filter(|span| span["parentId"] == CALLERS_SPAN);
        let traces: Vec<_> =
            spans.map(|span| u128::from_str_radix(span["traceId"].as_str().unwrap(), 16).unwrap()).collect();
        traces.contains(&4).then_some(traces)
    };
    assert_eq!(eventually("the last trace", at_the_gateway).await, [3, 4]);
    shop.close().await;
}

#[tokio::test]
async fn a_collector_that_never_answers_costs_no_order() {
    let (silent, nobody, crowd) = (Endpoint::start().await, sellout_testbed::Port::reserve(), buyers(1000));
    silent.answer_with(|_| None);
    let settings = [
        ("SELLOUT_TRACING__ZIPKIN_URL", &*silent.url),
        ("SELLOUT_TRACING__OTLP_URL", &format!("http://{nobody}/v1/traces")),
        ("SELLOUT_TRACING__SAMPLE", "1"),
    ];
    let shop = Shop::on(Deployment::one_machine(&settings).await);
    shop.credit(&crowd, PRICE).await;
    shop.item("a", 1000).await;

    for wave in crowd.chunks(100) {
        together(wave.iter().map(|buyer| shop.order(buyer, &[("a", 1)]))).await;
    }

    assert_eq!(shop.settle().await, json!({"PAID": 1000}));
    shop.logs(&["spans are being dropped", "otlp_url"]).await;
    eventually("the count", async || (shop.metric("sellout_spans_dropped_total").await > 0.0).then_some(())).await;
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn jaeger_shows_an_order_as_one_trace_through_every_role_with_conda() {
    let (servers, jaeger) = (Servers::start(), Jaeger::start().unwrap());
    let url = format!("http://{}/api/v2/spans", jaeger.zipkin);
    let shop = servers.split_shop(1, &[("SELLOUT_TRACING__ZIPKIN_URL", &url), ("SELLOUT_TRACING__SAMPLE", "1")]).await;
    shop.credit(&["ann"], PRICE).await;
    shop.item("a", 1).await;

    let path = format!("/api/traces/{}", shop.order("ann", &[("a", 1)]).await.trace_id());

    let query = Client::new([format!("http://{}", jaeger.query)]);
    eventually("Jaeger to have the whole trace", async || {
        let trace = query.get(&path).await.body["data"][0].clone();
        let services: BTreeSet<_> =
            trace["processes"].as_object()?.values().filter_map(|process| process["serviceName"].as_str()).collect();
        let spans = trace["spans"].as_array()?;
        let has_parent = |span: &&Value| spans.iter().any(|other| other["spanID"] == span["references"][0]["spanID"]);
        let shows_wait = spans.iter().any(|span| span["operationName"] == "outbox order.created to the broker");
        (services == SERVICES.into() && spans.iter().filter(has_parent).count() == spans.len() - 1 && shows_wait)
            .then_some(())
    })
    .await;
    shop.close().await;
}
