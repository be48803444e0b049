// Markdown from a model's card or the OpenAPI file. Only the parser's tokens are used, so raw HTML
// stays text, and neither links nor images lead to other hosts.
import { lexer } from "../vendor/marked.js";
import { h, html } from "./view.js";

const TAGS = { paragraph: "p", heading: "h4", blockquote: "blockquote", list_item: "li", strong: "strong", em: "em", del: "del" };

const cells = (tag, row) => html`<tr>${row.map((cell) => h(tag, null, draw(cell.tokens)))}</tr>`;

function drawOne(token) {
  switch (token.type) {
    case "code":
      return html`<pre>${token.text}</pre>`;
    case "codespan":
      return html`<code>${token.text}</code>`;
    case "list":
      return h(token.ordered ? "ol" : "ul", null, draw(token.items));
    case "table":
      return html`<table><thead>${cells("th", token.header)}</thead><tbody>${token.rows.map((row) => cells("td", row))}</tbody></table>`;
  }
  const content = token.tokens ? draw(token.tokens) : token.text;
  return TAGS[token.type] ? h(TAGS[token.type], null, content) : content;
}

const draw = (tokens) => tokens.map(drawOne);

export const Markdown = ({ text }) => text && html`<div class="prose">${draw(lexer(text))}</div>`;
