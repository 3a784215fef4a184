import { h } from "../../shared/dom.js";
import { link } from "../links.js";
import { Mistake, ask, path } from "../server.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { checkbox, field, required } from "../ui/form.js";
import { pagedList } from "../ui/live.js";
import { heading, name } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Child, User, Visit } from "../types.js" */

const ROLES = [
  { role: "USER", label: "Buyer", may: "Buys, and sees their own orders." },
  { role: "ADMIN", label: "Admin", may: "Does everything, in this console too." },
  { role: "PAYMENTS", label: "Payment system", may: "Reads every order, and reports card payments." },
];

/**
 * @param {Visit} visit
 * @returns {Child}
 */
export function usersPage({ signal }) {
  /** @type {(user: User) => Child} */
  const editButton = (user) => button("Edit", () => openForm(list.refresh, user), "small");
  const list = pagedList({
    signal,
    url: "/api/admin/users",
    none: "Nobody has a password yet. Make yourself an admin with New user, and you will need no token next time.",
    /** @type {(users: User[]) => Child} */
    render: (users) => table(users, [
      { label: "Name", cell: (user) => link("buyers", user.name) },
      { label: "Roles", cell: rolesOf },
      { label: "Actions", kind: "actions", cell: editButton },
    ], (user) => user.name),
  });
  return [
    heading("Users", "People who log in with a password. Buyers from your own shop’s login need no entry here.",
      button("New user", () => openForm(list.refresh), "primary")),
    h("div", { class: "card" }, list.node),
  ];
}

/**
 * @param {User} user
 * @returns {string}
 */
function rolesOf({ roles }) {
  return ROLES.filter(({ role }) => roles.includes(role)).map(({ label }) => label).join(", ");
}

/**
 * @param {() => void} refresh
 * @param {User} [user] the one to edit
 */
function openForm(refresh, user) {
  const username = field("Name", { hint: "If this name has a login already, its password and roles are replaced." });
  const password = field(user ? "New password" : "Password", {
    type: "password", autocomplete: "new-password", hint: "At least 8 characters.",
  });
  const roles = ROLES.map(({ role, label, may }) =>
    ({ role, ...checkbox(label, may, (user?.roles ?? ["USER"]).includes(role)) }));
  openDialog({
    title: user ? ["Edit ", name(user.name)] : "New user",
    body: [
      !user && username.node,
      password.node,
      h("fieldset", { class: "stack" }, h("legend", {}, "Roles"), roles.map(({ node }) => node)),
      user && h("small", {}, "Whoever is logged in under this name stays so, with the old roles, until that expires."),
    ],
    label: user ? "Save" : "Create the user",
    async submit() {
      const id = user?.name ?? username.read((text) => required(text.trim()));
      const body = { password: password.text(), roles: roles.filter((it) => it.input.checked).map((it) => it.role) };
      if (body.roles.length === 0) throw new Mistake("Choose at least one role.");
      await ask("PUT", path`/api/admin/users/${id}`, { body });
      refresh();
      return "The user is saved.";
    },
  });
}
