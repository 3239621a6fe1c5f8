# Writes the real tables that race.py and quality.py use into data/. They come from the mlbench package (GPL-2), which
# credits their authors, and are not part of this project.
tables <- c(ionosphere = "Ionosphere", sonar = "Sonar", pima = "PimaIndiansDiabetes", vehicle = "Vehicle",
            satellite = "Satellite", letter = "LetterRecognition")
dir.create("data", showWarnings = FALSE)
for (name in names(tables)) {
  table <- get(data(list = tables[[name]], package = "mlbench"))
  target <- if (name == "letter") 1 else ncol(table)
  write.csv(cbind(table[-target], class = table[[target]]), sprintf("data/%s.csv", name), row.names = FALSE, quote = FALSE)
}
