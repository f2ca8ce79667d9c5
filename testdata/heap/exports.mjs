// What a module exports is kept in cells, apart from its other variables.
class Exported {}
export const exported = Array.from({ length: 40 }, () => new Exported()); // 40
