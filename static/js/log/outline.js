// Maps the rows on the screen to lines and stage headings, some of them folded.

export class Outline {
  stages = []; // {name, line, time}, in order
  folded = new Set();
  #parts = [];

  // Returns the number of rows.
  layOut(lineCount) {
    const starts = [{ line: 1 }, ...this.stages];
    let row = 0;
    this.#parts = starts.map((stage, at) => {
      const end = Math.min(starts[at + 1]?.line ?? Infinity, lineCount + 1);
      const lines = Math.max(end - stage.line, 0);
      const heading = at ? 1 : 0;
      const part = { stage, lines, heading, row, folded: this.folded.has(stage.name) };
      row += heading + (part.folded ? 0 : lines);
      return part;
    });
    return row;
  }

  // Either {line}, or a heading: {stage, lines, folded}.
  at(row) {
    const part = this.#parts.findLast((each) => each.row <= row);
    const within = row - part.row - part.heading;
    return within < 0 ? part : { line: part.stage.line + within };
  }

  stageOf(line) {
    return this.stages.findLast((stage) => stage.line <= line)?.name;
  }

  rowOfLine(line) {
    const part = this.#parts.findLast((each) => each.stage.line <= line);
    return part.row + part.heading + line - part.stage.line;
  }

  rowOfStage(name) {
    return this.#parts.find((part) => part.stage.name === name)?.row;
  }
}
