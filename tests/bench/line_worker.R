# Runs R lines for lines.py. Requests and replies are those of line_worker.py.

general <- function(rows, cols) {
  a <- runif(rows * cols, -0.5, 0.5)
  dim(a) <- c(rows, cols)
  a
}

definite <- function(n) {
  a <- general(n, n)
  a <- a + t(a)
  diag(a) <- diag(a) + 2 * sqrt(n)
  a
}

as_list <- function(items) paste0("[", paste(items, collapse = ","), "]")

sample_of <- function(part) as_list(sprintf("%.17g", abs(part[seq(1, length(part), length.out = 101)])))

time_line <- function(code, answer, inputs) {
  gc()
  start <- Sys.time()
  result <- eval(parse(text = code), inputs)
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  parts <- eval(parse(text = answer))
  samples <- sapply(if (is.list(parts)) parts else list(parts), sample_of)
  sprintf('{"seconds": %.6f, "answer": %s}', seconds, as_list(samples))
}

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  fields <- strsplit(request, "\t")[[1]]
  reply <- "{}"
  if (fields[1] == "setup") {
    set.seed(0)
    inputs <- new.env()
    eval(parse(text = fields[2]), inputs)
  } else {
    reply <- time_line(fields[2], fields[3], inputs)
  }
  cat(reply, "\n", sep = "")
  flush(stdout())
}
