// Sustained load and then a spike, against an installation of your own:
//
//   k6 run -e URL=http://127.0.0.1:8000 -e KEY=dbk_... [-e RATE=100] [-e SECONDS=60] benchmarks/k6.js
//
// It makes one user with no addresses, and deletes every reminder that it creates, so nothing is sent.
import http from "k6/http";
import { check } from "k6";

const api = `${__ENV.URL || "http://127.0.0.1:8000"}/api/v1`;
const headers = { Authorization: `Bearer ${__ENV.KEY}`, "Content-Type": "application/json" };
const rate = Number(__ENV.RATE || 100); // Requests a second. One round is four.
const seconds = Number(__ENV.SECONDS || 60);
const rounds = Math.ceil(rate / 4);

export const options = {
  scenarios: {
    sustained: { executor: "constant-arrival-rate", rate: rounds, duration: `${seconds}s`, preAllocatedVUs: 20 },
    spike: {
      executor: "ramping-arrival-rate",
      startTime: `${seconds}s`,
      startRate: rounds,
      preAllocatedVUs: 100,
      stages: [
        { target: 5 * rounds, duration: "2s" },
        { target: 5 * rounds, duration: "10s" },
        { target: rounds, duration: "2s" },
      ],
    },
  },
  thresholds: {
    checks: ["rate==1"],
    "http_req_duration{scenario:sustained}": ["p(50)<50", "p(99)<200"],
    "http_req_duration{scenario:spike}": ["p(99)<1000"],
  },
};

function call(method, path, status, body, name = path) {
  const response = http.request(method, api + path, body && JSON.stringify(body), { headers, tags: { name } });
  check(response, { [`${method} ${name} gives ${status}`]: (answer) => answer.status === status });
  return response.status === status && response.body ? response.json() : {};
}

export function setup() {
  return call("POST", "/users", 201, { name: "Load test" }).id;
}

export default function (user) {
  const nextYear = Math.round(Date.now() / 1000) + 365 * 86400;
  const { id } = call("POST", "/reminders", 201, { user_id: user, title: "Load test", trigger_time: nextYear });
  call("GET", `/reminders/${id}`, 200, null, "/reminders/{id}");
  call("GET", `/reminders?user_id=${user}`, 200, null, "/reminders?user_id");
  call("DELETE", `/reminders/${id}`, 204, null, "/reminders/{id}");
}

export function teardown(user) {
  call("DELETE", `/users/${user}`, 204, null, "/users/{id}");
}
