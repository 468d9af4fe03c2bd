# cmake -DFOLDER=... -DFILES=... -DOUTPUT=... -P EmbedLibrary.cmake writes the files, which are
# relative to the folder, as the C array `embedded_files`. Their paths there begin with "<library>/".
set(table "")
foreach(name IN LISTS FILES)
  file(READ ${FOLDER}/${name} text HEX)
  file(SIZE ${FOLDER}/${name} bytes)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND table "    {\"<library>/${name}\", \"${text}\", ${bytes}},\n")
endforeach()
file(WRITE ${OUTPUT} "static const kiln_source_file embedded_files[] = {\n${table}};\n")
