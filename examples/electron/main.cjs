require('./app.cjs').start(require('electron'), require('visual-words'));
