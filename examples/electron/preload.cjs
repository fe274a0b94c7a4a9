const { ipcRenderer } = require('electron');

globalThis.addEventListener('click', async ({ target }) => {
  if (target.tagName !== 'BUTTON') return;
  const result = await ipcRenderer.invoke(target.id).catch((error) => error.message);
  target.ownerDocument.querySelector('pre').textContent = JSON.stringify(result, null, 2);
});
