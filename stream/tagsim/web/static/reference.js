// The API's reference, drawn from its OpenAPI description.

import { get, ROOT } from "./api.js";
import { byId, h, render } from "./dom.js";
import { sentence } from "./format.js";

// What to put in a path or a required parameter, in an example.
const EXAMPLES = { clusters: "0", stories: "1", documents: "q17", tags: "bread", tag: "bread" };

function draw({ info, tags, paths, components: { schemas } }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([verb, rest]) => ({ path, verb: verb.toUpperCase(), ...rest })),
  );
  operations.sort((a, b) => a.path.localeCompare(b.path));
  const groups = tags.map(({ name }) => [
    name,
    operations.filter(({ tags }) => tags.includes(name)),
  ]);
  const entry = (one) => h("a", { href: `#${one.operationId}` }, signature(one));
  const records = Object.entries(schemas).sort(([a], [b]) => a.localeCompare(b));
  render(
    byId("routes"),
    groups.map(([title, some]) => [h("h2", null, title), some.map(entry)]),
  );
  render(
    byId("reference"),
    h("p", null, prose(info.description)),
    groups.map(([title, some]) => [h("h2", null, title), some.map(operation)]),
    h("h2", null, "Records"),
    records.map(([name, schema]) => record(name, schema)),
  );
  byId(location.hash.slice(1))?.scrollIntoView();
}

const signature = ({ verb, path }) => [h("b", { class: verb }, verb), " ", h("code", null, path)];

function operation(described) {
  const { operationId: id, summary, parameters, requestBody, responses } = described;
  const body = requestBody?.content["application/json"];
  const { 200: answer, ...refusals } = responses;
  const [[media, { schema }]] = Object.entries(answer.content);
  const rows = parameters.map(({ name, schema, required, description, in: place }) => [
    name,
    // An optional one is left out, and never given as null.
    typeOf(schema.anyOf?.[0] ?? schema),
    [
      `In the ${place}${required ? ", required" : ""}. `,
      notes(description ? { description } : schema),
    ],
  ]);
  return h(
    "article",
    { id },
    h("h3", null, signature(described)),
    h("p", null, prose(sentence(summary))),
    table([...rows, ...fields(body?.schema ?? {})]),
    body && !body.schema.properties && h("p", null, "Takes ", typeOf(body.schema), "."),
    h("p", null, "Answers with ", media === "application/json" ? typeOf(schema) : media, "."),
    h("pre", null, example(described, body)),
    h(
      "details",
      null,
      h("summary", null, `Refusals: ${Object.keys(refusals).join(", ")}`),
      table(Object.entries(refusals).map(([code, { description }]) => [code, description])),
    ),
  );
}

function record(name, schema) {
  const about = schema.description && h("p", null, prose(schema.description));
  return h("article", { id: `record-${name}` }, h("h3", null, name), about, table(fields(schema)));
}

const fields = ({ properties = {} }) =>
  Object.entries(properties).map(([name, schema]) => [name, typeOf(schema), notes(schema)]);

function table(rows) {
  const line = ([name, ...cells]) =>
    h(
      "tr",
      null,
      h("th", null, h("code", null, name)),
      cells.map((cell) => h("td", null, cell)),
    );
  return rows.length > 0 && h("table", null, h("tbody", null, rows.map(line)));
}

function typeOf(schema) {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return h("a", { href: `#record-${name}` }, name);
  const choices = schema.anyOf?.map(typeOf) ?? schema.enum?.map((value) => h("code", null, value));
  if (choices) return choices.map((choice, place) => [place > 0 && " or ", choice]);
  if (schema.items) return ["a list of ", typeOf(schema.items)];
  return schema.format ?? schema.type ?? "anything";
}

function notes(schema) {
  const { description, minimum, maximum, default: usual } = { ...schema.anyOf?.[0], ...schema };
  return [
    description && prose(`${description.replace(/\.$/, "")}. `),
    maximum !== undefined && `From ${minimum} to ${maximum}. `,
    ![undefined, null, ""].includes(usual) && `The default is ${JSON.stringify(usual)}.`,
  ];
}

/** Text between backticks is code. */
const prose = (text) =>
  text.split("`").map((part, place) => (place % 2 ? h("code", null, part) : part));

function example({ verb, path, parameters, security }, body) {
  const needed = parameters.filter((each) => each.in === "query" && each.required);
  const query = new URLSearchParams(needed.map(({ name }) => [name, EXAMPLES[name]]));
  const url =
    ROOT + path.slice(1).replace(/(\w+)\/{\w+}/, (_, kind) => `${kind}/${EXAMPLES[kind]}`);
  return [
    `curl ${verb === "GET" ? "" : `-X ${verb} `}'${url}${needed.length ? `?${query}` : ""}'`,
    !security && '-H "Authorization: Bearer $TAGSIM_TOKEN"',
    body && `-d '${JSON.stringify(body.example)}'`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

get("openapi.json").then(draw, ({ message }) => render(byId("reference"), sentence(message)));
