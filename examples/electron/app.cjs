// The main process. It takes its libraries as arguments, so that it can be tested without Electron.
const path = require('node:path');

exports.start = async ({ app, BrowserWindow, dialog, ipcMain }, { ImageIndex }) => {
  await app.whenReady();
  const index = await ImageIndex.open(path.join(app.getPath('userData'), 'photos.vwi'));
  // The window never names a file: the user picks each one.
  const pick = async (kind) => (await dialog.showOpenDialog({ properties: [kind] })).filePaths[0];

  ipcMain.handle('add-folder', async () => {
    const folder = await pick('openDirectory');
    return folder && index.sync(folder);
  });
  ipcMain.handle('search', async () => {
    const query = await pick('openFile');
    return query && index.search(query, { top: 8 });
  });
  app.on('window-all-closed', () => index.close().then(() => app.quit()));

  const window = new BrowserWindow({
    webPreferences: { preload: path.join(__dirname, 'preload.cjs') },
  });
  await window.loadFile(path.join(__dirname, 'index.html'));
};
