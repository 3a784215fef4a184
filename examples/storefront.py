"""A storefront with its own login and payment provider. docs/storefront.md explains it.

It needs SELLOUT_URL, BUYER_SECRET, PAYMENTS_TOKEN and WEBHOOK_SECRET in its environment.
Usage: python3 storefront.py PORT SALE SKU
"""

import base64
import hashlib
import hmac
import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote

TOLERANCE_SECONDS = 300


def token_for(user: str) -> str:
    """What your login does once it knows who the user is. Any JWT library does the same."""

    def part(raw: bytes) -> str:
        return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()

    claims = {"sub": user, "exp": int(time.time()) + 3600}
    signed = part(b'{"alg":"HS256","typ":"JWT"}') + "." + part(json.dumps(claims).encode())
    return signed + "." + part(hmac.digest(os.environ["BUYER_SECRET"].encode(), signed.encode(), hashlib.sha256))


def call(token: str, path: str, body: Any = None) -> Any:
    """Every route is safe to repeat, provided an order keeps its key."""
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(uuid.uuid4())}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["SELLOUT_URL"] + path, data, headers)
    for _ in range(30):
        try:
            with urllib.request.urlopen(request, timeout=10) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as refusal:
            if "Retry-After" not in refusal.headers:
                raise RuntimeError(json.load(refusal)["detail"]) from None
            time.sleep(int(refusal.headers["Retry-After"]))
        except OSError:
            time.sleep(1)
    raise TimeoutError(path)


def buy(user: str, sale: str, sku: str) -> Any:
    """What the buyer's page does: queue, wait for the turn, order."""
    token, cart = token_for(user), {"lines": [{"sku": sku, "quantity": 1}]}
    place = call(token, f"/api/sales/{sale}/queue", cart)
    while place["state"] == "waiting":
        time.sleep(place["ask_again_in"])
        place = call(token, f"/api/sales/{sale}/queue")
    if place["state"] != "admitted":
        raise RuntimeError(f"no turn: {place['state']}")
    return call(token, f"/api/sales/{sale}/orders", cart)


def on_card_charged(order_id: str, payment_id: str, amount: int) -> None:
    """What your provider's webhook does. Report every charge: Sellout says later if one has to go back."""
    report = {"payment_id": payment_id, "amount": amount}
    outcome = call(os.environ["PAYMENTS_TOKEN"], f"/api/admin/orders/{order_id}/payments", report)["outcome"]
    say(f"{payment_id}: {outcome}")


def on_event(event: Any) -> None:
    """An event may come twice. Shipping by order id, and refunding by payment id, makes that harmless."""
    if event["type"] == "order.paid":
        say(f"ship {event['data']['id']} to {event['data']['buyer']}")
    elif event["type"] == "payment.refund_due":
        payment_id = event["data"]["payment_id"]
        say(f"refund {payment_id}: {event['data']['reason']}")
        call(os.environ["PAYMENTS_TOKEN"], f"/api/admin/refunds-due/{quote(payment_id, safe='')}/done", {})


class Webhooks(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_genuine = self.is_signed(body)
        if is_genuine:
            on_event(json.loads(body))
        self.send_response(204 if is_genuine else 401)
        self.end_headers()

    def is_signed(self, body: bytes) -> bool:
        key = base64.b64decode(os.environ["WEBHOOK_SECRET"].removeprefix("whsec_"))
        sent_at = self.headers.get("webhook-timestamp", "")
        signature = hmac.digest(key, f"{self.headers['webhook-id']}.{sent_at}.".encode() + body, hashlib.sha256)
        offered = self.headers.get("webhook-signature", "").encode().split()
        is_right = any(hmac.compare_digest(one, b"v1," + base64.b64encode(signature)) for one in offered)
        return is_right and abs(time.time() - int(sent_at)) < TOLERANCE_SECONDS


def say(line: str) -> None:
    os.write(1, f"{line}\n".encode())


def main(port: str, sale: str, sku: str) -> None:
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", int(port)), Webhooks).serve_forever).start()
    order = buy("ann", sale, sku)
    call(os.environ["PAYMENTS_TOKEN"], f"/api/orders/{order['id']}/extend", {})  # She is at her bank's check.
    on_card_charged(order["id"], "charge-1", order["total"])
    on_card_charged(order["id"], "charge-2", order["total"])  # She pays again in another tab.


if __name__ == "__main__":
    main(*sys.argv[1:])
