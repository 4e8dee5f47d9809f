benchmark: {name: table, path: drift.csv, target: y, task: site}
benchmark: {name: arrays, path: digits.npz, scenario: permute_labels, tasks: 3}
benchmark: {name: images, path: photos, scenario: split_classes, tasks: 5}
