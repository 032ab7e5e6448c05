// Keeps the contents on the section that is being read. On a narrow screen they fold into a bar.

const nav = document.querySelector("nav");
const menu = nav.querySelector("button");
const linkTo = new Map([...nav.querySelectorAll("a")].map((link) => [link.hash.slice(1), link]));
const places = [...document.querySelectorAll(".summary, section")];
let current;

function follow() {
  const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  const top = (place) => place.getBoundingClientRect().top;
  const passed = places.filter((place) => top(place) < (isAtEnd ? innerHeight : 120));
  // The last sections may be too short to reach the top of the window.
  const asked = isAtEnd && passed.find((place) => place.matches(":target") && top(place) >= 0);
  const link = linkTo.get((asked || passed.at(-1) || places[0]).id);
  if (link === current) return;
  current?.removeAttribute("aria-current");
  current = link;
  link.setAttribute("aria-current", "location");
  for (const chapter of nav.querySelectorAll("details")) chapter.open = chapter.contains(link);
  menu.lastElementChild.textContent = `${link.parentElement.firstElementChild.textContent}: ${link.textContent}`;
}

menu.addEventListener("click", () => menu.setAttribute("aria-expanded", menu.getAttribute("aria-expanded") !== "true"));
nav.addEventListener("click", (event) => event.target.closest("a") && menu.setAttribute("aria-expanded", false));
for (const event of ["scroll", "resize", "hashchange"]) addEventListener(event, follow, { passive: true });
menu.hidden = false;
nav.classList.add("follows");
follow();
