// Load on the public API: a shop's orders, and payers who look at their home screen.
// It reads its addresses and logins from a sandbox's manifest. docs/performance.md shows how to run it.
import { check, sleep } from 'k6';
import http from 'k6/http';
import { Trend } from 'k6/metrics';

const sandbox = JSON.parse(open(__ENV.SANDBOX || '../../.sandbox/sandbox.json'));
const merchant = sandbox.merchants[0];
const timeToSucceeded = new Trend('time_to_succeeded', true);
const refundEvery = 10;
const patienceSeconds = 60;

// Requests start on time however slow the answers are, as real callers' do.
function arriving(exec, perSecond) {
  return {
    exec, executor: 'constant-arrival-rate', rate: Number(perSecond), timeUnit: '1s', duration: __ENV.DURATION || '30s',
    preAllocatedVUs: 50, maxVUs: 2000, gracefulStop: `${patienceSeconds}s`,
  };
}

export const options = {
  scenarios: { orders: arriving('order', __ENV.ORDERS || 50), screens: arriving('homeScreen', __ENV.SCREENS || 300) },
  thresholds: { checks: ['rate==1'], http_req_failed: ['rate==0'], dropped_iterations: ['count==0'] },
  summaryTrendStats: ['med', 'p(95)', 'p(99)', 'max'],
};

function get(token, path, name) {
  return http.get(sandbox.api_url + path, { headers: { Authorization: `Bearer ${token}` }, tags: { name } });
}

function post(path, key, body) {
  return http.post(sandbox.api_url + path, JSON.stringify(body), {
    headers: { Authorization: `Bearer ${merchant.api_key}`, 'Content-Type': 'application/json', 'Idempotency-Key': key },
  });
}

// An answer may come before the outcome, so this asks again.
function outcome(path, created) {
  let movement = created.status === 201 ? created.json() : {};
  for (let waited = 0; ['PROCESSING', 'UNKNOWN'].includes(movement.status) && waited < patienceSeconds; waited++) {
    sleep(1);
    movement = get(merchant.api_key, `${path}/${movement.id}`, `${path}/{id}`).json();
  }
  return movement;
}

export function order() {
  const key = crypto.randomUUID();
  const request = {
    merchant_id: merchant.id, order_ref: key, account_link_id: sandbox.accounts.ok.link_id, currency: 'KRW',
    amount_minor: 1000 + Math.floor(Math.random() * 50000),
  };
  const began = Date.now();
  const payment = outcome('/v1/payment-intents', post('/v1/payment-intents', key, request));
  if (!check(payment, { 'the payment succeeded': (p) => p.status === 'SUCCEEDED' })) {
    return;
  }
  timeToSucceeded.add(Date.now() - began);
  if (request.amount_minor % refundEvery !== 0) {
    return;
  }
  check(post('/v1/payment-intents', key, request), { 'a repeat is the same payment': (r) => r.json('id') === payment.id });
  const refund = outcome('/v1/refunds', post('/v1/refunds', `refund-${key}`, { payment_intent_id: payment.id }));
  check(refund, { 'the refund succeeded': (r) => r.status === 'SUCCEEDED' });
}

export function homeScreen() {
  check(get(sandbox.payer.access_token, '/v1/account-links', '/v1/account-links'), { 'the home screen loaded': (r) => r.status === 200 });
}
