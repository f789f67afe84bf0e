// The functions of libpq that Weir calls.
#pragma once

#include <libpq-fe.h>

#include "weir/connectors/lazy_libraries.hpp"

namespace weir::postgres {

WEIR_LAZY(libpq, PQclear);
WEIR_LAZY(libpq, PQconnectPoll);
WEIR_LAZY(libpq, PQconnectStartParams);
WEIR_LAZY(libpq, PQconnectionNeedsPassword);
WEIR_LAZY(libpq, PQconsumeInput);
WEIR_LAZY(libpq, PQerrorMessage);
WEIR_LAZY(libpq, PQfinish);
WEIR_LAZY(libpq, PQflush);
WEIR_LAZY(libpq, PQgetResult);
WEIR_LAZY(libpq, PQgetisnull);
WEIR_LAZY(libpq, PQgetlength);
WEIR_LAZY(libpq, PQgetvalue);
WEIR_LAZY(libpq, PQisBusy);
WEIR_LAZY(libpq, PQntuples);
WEIR_LAZY(libpq, PQputCopyData);
WEIR_LAZY(libpq, PQputCopyEnd);
WEIR_LAZY(libpq, PQresultErrorField);
WEIR_LAZY(libpq, PQresultErrorMessage);
WEIR_LAZY(libpq, PQresultMemorySize);
WEIR_LAZY(libpq, PQresultStatus);
WEIR_LAZY(libpq, PQsendQuery);
WEIR_LAZY(libpq, PQsendQueryParams);
WEIR_LAZY(libpq, PQsetErrorVerbosity);
WEIR_LAZY(libpq, PQsetNoticeProcessor);
WEIR_LAZY(libpq, PQsetnonblocking);
WEIR_LAZY(libpq, PQsocket);
WEIR_LAZY(libpq, PQstatus);

}  // namespace weir::postgres
