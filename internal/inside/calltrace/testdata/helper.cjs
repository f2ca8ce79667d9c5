exports.helper = function () {};
if (new.target === undefined) return;
