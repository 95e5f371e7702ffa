exports.total = (price, quantity) => price + quantity;
