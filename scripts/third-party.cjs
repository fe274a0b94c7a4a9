// Where the development dependencies keep the C and C++ sources that the addon builds on.
const path = require('node:path');

module.exports = {
  highway: require('@img/sharp-libvips-dev/include'),
  sqlite: path.join(require.resolve('@photostructure/sqlite'), '..', '..', 'src', 'upstream'),
};
