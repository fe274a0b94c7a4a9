require('./app.cjs').start(require('electron'));
