"""Ships each paid order once. Usage: python3 ship_paid_orders.py amqp://user:password@host/%2f"""

import json
import sqlite3
import sys
from typing import Any

import pika

EXCHANGE = "sellout.events"
QUEUE = "shipping"


def ship(db: sqlite3.Connection, event: dict[str, Any]) -> None:
    """An event may arrive twice. Storing its id in the same write as its effect makes the second a no-op."""
    order = event["data"]
    with db:
        added = db.execute(
            "INSERT OR IGNORE INTO shipments VALUES (?, ?, ?)",
            (event["id"], order["buyer"], json.dumps(order["lines"])),
        )
    if added.rowcount:
        print(f"ship {order['id']} to {order['buyer']}", flush=True)


def main(url: str) -> None:
    db = sqlite3.connect("shipments.db")
    db.execute("CREATE TABLE IF NOT EXISTS shipments (event_id TEXT PRIMARY KEY, buyer TEXT, lines TEXT)")

    channel = pika.BlockingConnection(pika.URLParameters(url)).channel()
    channel.exchange_declare(EXCHANGE, "topic", durable=True)
    channel.queue_declare(QUEUE, durable=True, arguments={"x-queue-type": "quorum"})
    channel.queue_bind(QUEUE, EXCHANGE, "order.paid")
    channel.basic_qos(prefetch_count=16)
    print("waiting for paid orders", flush=True)

    for delivery, _, body in channel.consume(QUEUE):
        for event in json.loads(body):
            ship(db, event)
        channel.basic_ack(delivery.delivery_tag)  # Only now: a crash before this brings the message back.


if __name__ == "__main__":
    main(sys.argv[1])
