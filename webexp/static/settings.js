// What the server wrote into the page about this study.
export const settings = JSON.parse(document.getElementById("settings").textContent);
