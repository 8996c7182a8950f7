// The live DOM as JSON, in the layout that snapshot.py describes.
(limit) => {
  // A form's or a document's named children hide its properties, so ask the prototypes.
  const getter = (type, name) => {
    const get = Object.getOwnPropertyDescriptor(type.prototype, name).get;
    return (node) => get.call(node);
  };
  const [typeOf, lastChild, previous, baseURI] = [
    "nodeType", "lastChild", "previousSibling", "baseURI",
  ].map((name) => getter(Node, name));
  const [localName, prefix, namespace, attributes, shadowRoot] = [
    "localName", "prefix", "namespaceURI", "attributes", "shadowRoot",
  ].map((name) => getter(Element, name));
  const spaces = [
    "http://www.w3.org/1999/xhtml",
    "http://www.w3.org/2000/svg",
    "http://www.w3.org/1998/Math/MathML",
  ];
  const about = (name) => getter(Document, name)(document);
  const out = [1, about("URL"), baseURI(document), about("characterSet")];
  out.push(about("compatMode") === "BackCompat");

  let size = 0;
  const put = (...values) => {
    for (const value of values) {
      const isText = typeof value === "string";
      size += isText ? value.length + 3 : 2;
      out.push(isText ? value.toWellFormed() : value);
    }
  };
  const pending = [];
  const queueChildren = (parent, depth) => {
    for (let child = lastChild(parent); child; child = previous(child)) pending.push(child, depth);
  };

  queueChildren(document, 0);
  while (pending.length) {
    const depth = pending.pop();
    const node = pending.pop();
    const type = typeOf(node);
    put(depth, type);
    if (type === 1) {
      const space = spaces.indexOf(namespace(node));
      const name = (space < 0 && prefix(node) ? prefix(node) + ":" : "") + localName(node);
      const list = attributes(node);
      put(name, Math.max(space, 0), list.length);
      for (let i = 0; i < list.length; i++) put(list[i].name, list[i].value);
      queueChildren(node, depth + 1);
      if (node instanceof HTMLTemplateElement) queueChildren(node.content, depth + 1);
      if (shadowRoot(node)) pending.push(shadowRoot(node), depth + 1);
    } else if (type === 11) {
      queueChildren(node, depth + 1);
    } else if (type === 10) {
      put(node.name, node.publicId, node.systemId);
    } else if (type === 7) {
      put(node.target, node.data);
    } else {
      put(node.data);
    }
    if (size > limit) return "";
  }
  const json = JSON.stringify(out);
  return json.length > limit ? "" : json;
}
