use super::Drill;
use crate::support::*;

#[tokio::test]
#[ignore = "starts its own servers"]
async fn is_stopped() {
    let mut servers = Servers::start();
    let expected = "Orders succeed, the outbox climbs and its alert fires; afterwards it drains to 0";
    let mut drill = Drill::begin("RabbitMQ is stopped", expected, servers.split_shop(1, &[]).await).await;
    let watch = Watch::over(&drill.shop, &servers).await;
    assert_eq!(watch.receiver_of("OutboxBacklog").await, None);

    servers.rabbitmq.crash();
    watch.pages("OutboxBacklog").await;
    drill.saw(format!("OutboxBacklog paged, with {} events pending", drill.figure("/outbox_pending").await.unwrap()));

    drill.recover(async |_| servers.rabbitmq.restart().unwrap()).await;
    watch.clears("OutboxBacklog").await;
    drill.saw("it cleared");
    drill.end_unnoticed().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn an_event_is_published_again() {
    let servers = Servers::start();
    let (fault, expected) =
        ("An order.created is published again by hand", "One deduction, and a log line for the duplicate");
    let (mut drill, outsider) =
        (Drill::begin(fault, expected, servers.split_shop(1, &[]).await).await, servers.outsider().await);
    outsider.bind_own_queue("outsider", "order.created").await;
    drill.shop.credit(&["ann"], PRICE).await;
    drill.shop.item("a", 10).await;
    let id = drill.shop.order("ann", &[("a", 1)]).await.id();
    assert_eq!(drill.shop.fate(&id).await, "PAID");
    let with_her_order = async || {
        let message = outsider.channel.basic_get("outsider".into(), Default::default()).await.unwrap()?;
        Some(message.delivery.data).filter(|body| String::from_utf8_lossy(body).contains(&id))
    };

    outsider.publish("sellout.events", "order.created", &eventually("its message", with_her_order).await).await;

    drill.shop.logs(&["duplicate", "stock", &id]).await;
    assert_eq!((drill.shop.available("a").await, drill.shop.wallet("ann").await.0), (9, 0));
    drill.saw("9 of 10 units are left, and stock logged the duplicate");
    drill.end_unnoticed().await;
}
