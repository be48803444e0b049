// The API reference, drawn from the OpenAPI file.
import { get } from "../app/api.js";
import { count } from "../app/format.js";
import { useLoad } from "../app/hooks.js";
import { Markdown } from "../app/markdown.js";
import { Badge, Card, Empty, Heading, Loaded, Snippet } from "../app/parts.js";
import { html, useState } from "../app/view.js";

/** Returns a document with each $ref replaced by what it names. The contract has no cycles. */
function dereference(node, root = node) {
  if (node === null || typeof node !== "object") return node;
  if (Array.isArray(node)) return node.map((item) => dereference(item, root));
  if (node.$ref)
    return dereference(
      node.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at[key], root),
      root,
    );
  return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, dereference(value, root)]));
}

async function read() {
  const { info, paths } = dereference(await get("openapi.json"));
  const operations = Object.entries(paths).flatMap(([route, { parameters = [], ...methods }]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      route,
      method: method.toUpperCase(),
      parameters: [...parameters, ...(operation.parameters ?? [])],
    })),
  );
  return { description: info.description, operations };
}

export function Reference({ status }) {
  const contract = useLoad(read, []);
  const [typed, setTyped] = useState("");
  const words = typed.toLowerCase().split(/\s+/);
  const matches = ({ method, route, summary, tags }) =>
    words.every((word) => `${method} ${route} ${summary} ${tags}`.toLowerCase().includes(word));

  function show({ description, operations }) {
    const groups = [...Map.groupBy(operations.filter(matches), (operation) => operation.tags[0])];
    return html`<div class="muted"><${Markdown} text=${description} /></div>
      <input type="search" aria-label="Search operations" placeholder="Search operations" value=${typed}
        onInput=${(event) => setTyped(event.target.value)} />
      ${groups.map(
        ([tag, group]) => html`<${Card} key=${tag} title=${tag}>
        <div>${group.map(
          (operation) => html`<${Operation} key=${operation.operationId} operation=${operation}
          base=${status.public_url} />`,
        )}</div>
      <//>`,
      )}
      ${groups.length === 0 && html`<${Empty} icon="code" title="No operation matches" />`}`;
  }
  return html`<${Heading} title="API reference"><a class="button" href="openapi.yaml" download>openapi.yaml</a><//>
    <${Loaded} from=${contract}>${show}<//>`;
}

function Operation({ operation, base }) {
  const [open, setOpen] = useState(false);
  const { method, route, summary, description, parameters, requestBody, responses, "x-scope": scope } = operation;
  const replies = Object.entries(responses).filter(([status]) => status !== "default");
  return html`<details class="operation" onToggle=${(event) => setOpen(event.currentTarget.open)}>
    <summary>
      <span class="method ${method}">${method}</span><code>${route}</code><span class="muted">${summary}</span>
      <${Badge}>${scope === "none" ? "no key" : scope}<//>
    </summary>
    ${
      open &&
      html`<div class="stack">
      <${Markdown} text=${description} />
      <${Snippet} label="the command" code=${curl(operation, base)} />
      ${
        parameters.length > 0 &&
        html`<h3>Parameters</h3>
        <ul class="schema">${parameters.map(
          (p) => html`<${Property} name=${p.name} required=${p.required} where=${p.in}
          schema=${{ ...p.schema, description: p.description }} />`,
        )}</ul>`
      }
      ${requestBody && html`<${Content} title="Request" ...${requestBody} />`}
      ${replies.map(([status, reply]) => html`<${Content} title="Reply ${status}" ...${reply} />`)}
      <details><summary>Errors</summary><${Content} title="Any other reply" ...${responses.default} /></details>
    </div>`
    }
  </details>`;
}

const Content = ({
  title,
  description,
  content = {},
}) => html`<h3>${title} <code class="muted">${Object.keys(content).join(", ")}</code></h3>
  <${Markdown} text=${description} /><${Properties} schema=${Object.values(content)[0]?.schema ?? {}} />`;

/** Merges allOf. An anyOf in the contract is a row or a bad row, so only the first is of interest. */
function flatten({ allOf = [], anyOf = [], ...own }) {
  const parts = [...[...allOf, ...anyOf.slice(0, 1)].map(flatten), own];
  return {
    ...Object.assign({}, ...parts),
    properties: Object.assign({}, ...parts.map((part) => part.properties)),
    required: parts.flatMap((part) => part.required ?? []),
  };
}

function typeOf(schema) {
  const { type = "any", format, items, oneOf, enum: values } = flatten(schema);
  if (oneOf) return [...new Set(oneOf.map(typeOf))].join(" or ");
  if (items) return `array of ${typeOf(items)}`;
  if (values) return values.join(" | ");
  return type === "string" && format ? `string (${format})` : type;
}

function limitsOf({ minimum, maximum, maxItems, maxLength, default: otherwise }) {
  return [
    minimum !== undefined && `from ${count(minimum)}`,
    (maximum ?? maxItems ?? maxLength) !== undefined && `up to ${count(maximum ?? maxItems ?? maxLength)}`,
    otherwise !== undefined && `by default ${otherwise}`,
  ];
}

function Properties({ schema }) {
  const { properties, required, items, oneOf } = flatten(schema);
  if (items) return html`<${Properties} schema=${items} />`;
  if (oneOf) return oneOf.map((choice) => html`<${Properties} schema=${choice} />`);
  const named = Object.entries(properties);
  return (
    named.length > 0 &&
    html`<ul class="schema">${named.map(
      ([name, one]) => html`<${Property} name=${name} schema=${one}
      required=${required.includes(name)} />`,
    )}</ul>`
  );
}

function Property({ name, schema, required, where }) {
  const flat = flatten(schema);
  const notes = [typeOf(schema), where && `in the ${where}`, ...limitsOf(flat)].filter(Boolean);
  return html`<li>
    <p>
      <code><strong>${name}</strong></code> <span class="muted small">${notes.join(" · ")}</span>
      ${required && html` <span class="required small">required</span>`}
    </p>
    <${Markdown} text=${flat.description} /><${Properties} schema=${schema} />
  </li>`;
}

/** Returns the least value that a schema allows, with names in capitals where a user's values go. */
function example(schema, name) {
  const { type, properties, required, items, minimum = 0, enum: values } = flatten(schema);
  if (type === "object") return Object.fromEntries(required.map((key) => [key, example(properties[key], key)]));
  if (items) return [example(items, name)];
  if (type === "integer" || type === "number") return minimum;
  return values?.[0] ?? name.toUpperCase();
}

function curl({ method, route, requestBody, security, parameters }, base) {
  const inURL = security?.[0]?.publishable;
  const json = requestBody?.content["application/json"];
  const url = base + route.replace(/{(\w+)}/g, (_, name) => name.toUpperCase()) + (inURL ? "?key=PUBLISHABLE_KEY" : "");
  return [
    `curl ${method === "GET" ? "" : `-X ${method} `}'${url}'`,
    !inURL && security?.length !== 0 && `-H "Authorization: Bearer $VITRINE_API_KEY"`,
    ...parameters.filter((parameter) => parameter.in === "header").map(({ name }) => `-H '${name}: …'`),
    requestBody && (json ? `--json '${JSON.stringify(example(json.schema))}'` : "--data-binary @FILE"),
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}
